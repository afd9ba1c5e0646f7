//! Borrowed stacks of images, in memory or read block by block.

use std::ops::Range;

use crate::error::Result;
use crate::matrix::pieces;

#[derive(Clone, Copy)]
pub enum Pixels<'a> {
    U8(&'a [u8]),
    U16(&'a [u16]),
    F32(&'a [f32]),
    F64(&'a [f64]),
}

/// Evaluates `$body` with `$values` bound to the slice, whatever its type.
macro_rules! with_pixels {
    ($pixels:expr, $values:ident => $body:expr) => {
        match $pixels {
            $crate::images::Pixels::U8($values) => $body,
            $crate::images::Pixels::U16($values) => $body,
            $crate::images::Pixels::F32($values) => $body,
            $crate::images::Pixels::F64($values) => $body,
        }
    };
}
pub(crate) use with_pixels;

pub trait Pixel: Copy + Send + Sync + Into<f64> {
    fn tagged(values: &[Self]) -> Pixels<'_>;
    fn untagged(pixels: Pixels<'_>) -> Option<&[Self]>;

    #[inline(always)]
    fn wide(self) -> f64 {
        self.into()
    }
}

macro_rules! pixel {
    ($($type:ty => $variant:ident),*) => {$(
        impl Pixel for $type {
            fn tagged(values: &[Self]) -> Pixels<'_> {
                Pixels::$variant(values)
            }

            fn untagged(pixels: Pixels<'_>) -> Option<&[Self]> {
                if let Pixels::$variant(values) = pixels { Some(values) } else { None }
            }
        }
    )*};
}
pixel!(u8 => U8, u16 => U16, f32 => F32, f64 => F64);

/// Images of `size` pixels each, one after another.
#[derive(Clone, Copy)]
pub struct Images<'a> {
    pub pixels: Pixels<'a>,
    pub count: usize,
    pub size: usize,
}

impl<'a> Images<'a> {
    pub fn new<P: Pixel>(values: &'a [P], size: usize) -> Self {
        Self { pixels: P::tagged(values), count: values.len().checked_div(size).unwrap_or(0), size }
    }

    pub fn slice(&self, images: Range<usize>) -> Self {
        let values = images.start * self.size..images.end * self.size;
        Self { count: images.len(), ..with_pixels!(self.pixels, all => Self::new(&all[values], self.size)) }
    }

    pub fn bytes(&self) -> Option<&'a [u8]> {
        u8::untagged(self.pixels)
    }
}

/// What a method needs to know of a source before reading it.
#[derive(Clone, Copy)]
pub struct Extent {
    pub count: usize,
    pub size: usize,
    /// Images in one read.
    pub block: usize,
    pub holds_bytes: bool,
}

/// Images that need not be in memory all at once.
pub trait Source: Sync {
    fn extent(&self) -> Extent;

    fn read(&self, images: Range<usize>, visit: &mut (dyn FnMut(Images) -> Result<()> + Send)) -> Result<()>;

    /// Visits every block in order, with its place in the stack.
    fn scan(&self, visit: &mut (dyn FnMut(Range<usize>, Images) -> Result<()> + Send)) -> Result<()> {
        let Extent { count, block, .. } = self.extent();
        pieces(0..count, block)
            .try_for_each(|range| self.read(range.clone(), &mut |images| visit(range.clone(), images)))
    }
}

impl Source for Images<'_> {
    fn extent(&self) -> Extent {
        Extent { count: self.count, size: self.size, block: self.count, holds_bytes: self.bytes().is_some() }
    }

    fn read(&self, images: Range<usize>, visit: &mut (dyn FnMut(Images) -> Result<()> + Send)) -> Result<()> {
        visit(self.slice(images))
    }
}
