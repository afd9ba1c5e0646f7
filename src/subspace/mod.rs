//! The methods, one a file, and the projections that they share.

mod deflation;
pub mod eigenfaces;
pub mod fisherfaces;
pub mod l1;
pub mod pcanet;
pub mod plan;
pub mod probabilistic;
pub mod projection;
pub mod pursuit;
pub mod twodpca;
