//! The rows of a CSV table that holds one picture in each.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use crate::error::{Error, Result, require};
use crate::memory::{scratch, zeroed};
use crate::{threads, watch};

/// Cells that are worth a task of their own.
const GRAIN: usize = 1 << 16;

/// The pixels of all lines, and each line's other cells. `lines` come with their numbers in the file.
pub fn read_rows(lines: &[(usize, &str)], delimiter: u8, is_pixel: &[bool]) -> Result<(Vec<f64>, Vec<Vec<String>>)> {
    let size = is_pixel.iter().filter(|&&is_pixel| is_pixel).count();
    require!(size > 0, "no column holds pixels");
    let (mut pixels, per_task) = (zeroed(lines.len(), size)?, GRAIN.div_ceil(size));
    // Each line keeps its own outcome, so that the first damaged one is named on any number of threads.
    let mut others: Vec<Result<Vec<String>>> = lines.iter().map(|_| Ok(Vec::new())).collect();
    watch::stage("Reading images", lines.len() as f64);
    let tasks = lines.chunks(per_task).zip(pixels.chunks_mut(per_task * size)).zip(others.chunks_mut(per_task));
    threads::for_each_with(tasks, |buffer: &mut Vec<u8>, ((lines, pixels), others)| {
        let mut reader = ReaderBuilder::new().delimiter(delimiter).build();
        for ((&(number, line), pixels), others) in lines.iter().zip(pixels.chunks_mut(size)).zip(others) {
            reader.reset();
            let cells =
                Cells { reader: &mut reader, rest: Some(line.as_bytes()), buffer: scratch(buffer, line.len() + 1)? };
            *others = read_row(number, cells, is_pixel, pixels);
        }
        watch::advance(lines.len())
    })?;
    Ok((pixels, others.into_iter().collect::<Result<_>>()?))
}

fn read_row(number: usize, mut cells: Cells, is_pixel: &[bool], pixels: &mut [f64]) -> Result<Vec<String>> {
    let (mut others, mut pixels, mut count) = (Vec::new(), pixels.iter_mut(), 0);
    let (mut has_excess, mut unreadable) = (false, None);
    while let Some(cell) = cells.next() {
        match is_pixel.get(count) {
            Some(true) => match number_in(cell) {
                Some(value) => *pixels.next().expect("there is room for each pixel") = value,
                None => unreadable = unreadable.or_else(|| Some(String::from_utf8_lossy(cell).into_owned())),
            },
            Some(false) => others.push(String::from_utf8_lossy(cell).into_owned()),
            None => has_excess |= !cell.is_empty(),
        }
        count += 1;
    }
    require!(
        count >= is_pixel.len() && !has_excess,
        "line {number} has {count} cells, and the first row has {}",
        is_pixel.len()
    );
    unreadable.map_or(Ok(others), |cell| {
        Err(Error::Invalid(format!("line {number}: could not convert {cell:?} to a number")))
    })
}

/// With a decimal point or a decimal comma.
fn number_in(cell: &[u8]) -> Option<f64> {
    // Most tables hold bytes.
    if (1..=3).contains(&cell.len()) && cell.iter().all(u8::is_ascii_digit) {
        return Some(cell.iter().fold(0u32, |value, digit| 10 * value + u32::from(digit - b'0')).into());
    }
    let text = str::from_utf8(cell).ok()?.trim();
    text.parse().or_else(|_| text.replace(',', ".").parse()).ok()
}

/// One line's cells, without their quotes or the spaces before them.
struct Cells<'a> {
    reader: &'a mut Reader,
    rest: Option<&'a [u8]>,
    buffer: &'a mut [u8],
}

impl Cells<'_> {
    fn next(&mut self) -> Option<&[u8]> {
        let rest = self.rest.take()?;
        let rest = &rest[rest.iter().take_while(|&&byte| byte == b' ').count()..];
        let (result, read, written) = self.reader.read_field(rest, self.buffer);
        self.rest = (result == ReadFieldResult::Field { record_end: false }).then(|| &rest[read..]);
        Some(&self.buffer[..written])
    }
}
