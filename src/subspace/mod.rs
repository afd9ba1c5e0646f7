//! The methods, one a file, and the projections that they share.

pub mod eigenfaces;
pub mod fisherfaces;
pub mod pcanet;
pub mod projection;
pub mod twodpca;
pub mod within;
