//! The methods, one a file, and the projections that they share.

pub mod eigenfaces;
pub mod projection;
pub mod twodpca;
