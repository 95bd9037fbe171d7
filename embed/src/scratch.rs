//! Room for the results of one step. It is used again by later ones: an allocator gives blocks of this
//! size back to the system, and to have them mapped anew is slow.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytemuck::Pod;

/// No more than this many blocks are kept. One text of the longest kind uses about half as many.
const KEPT: usize = 128;

/// The length of each is a power of two.
static SPARE: Mutex<Vec<Vec<u32>>> = Mutex::new(Vec::new());

fn spare() -> MutexGuard<'static, Vec<Vec<u32>>> {
    SPARE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) struct Scratch<T> {
    words: Vec<u32>,
    len: usize,
    items: PhantomData<T>,
}

impl<T: Pod> Scratch<T> {
    /// It holds whatever was last put there.
    pub(crate) fn new(len: usize) -> Self {
        let bytes = len * size_of::<T>();
        let wanted = bytes.div_ceil(size_of::<u32>()).next_power_of_two();
        let mut spare = spare();
        let fitting = spare.iter().rposition(|words| words.len() == wanted);
        let used = fitting.map(|place| spare.remove(place));
        drop(spare);
        Self {
            words: used.unwrap_or_else(|| vec![0; wanted]),
            len,
            items: PhantomData,
        }
    }
}

impl<T: Pod> Deref for Scratch<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &bytemuck::cast_slice(&self.words)[..self.len]
    }
}

impl<T: Pod> DerefMut for Scratch<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len]
    }
}

impl<T> Drop for Scratch<T> {
    fn drop(&mut self) {
        let mut spare = spare();
        if spare.len() == KEPT {
            spare.remove(0);
        }
        spare.push(std::mem::take(&mut self.words));
    }
}
