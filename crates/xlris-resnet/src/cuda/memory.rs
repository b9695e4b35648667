//! Values on the GPU.

use std::ops::Range;
use std::sync::Arc;

use cudarc::driver::{CudaSlice, CudaStream, DevicePtr};

use crate::{Error, Result};

/// A place in the GPU's memory.
pub(super) type Address = usize;
/// What a kernel gets for an array that is absent.
pub(super) const NONE: Address = 0;

/// The kernels count in 32 bits.
const MAX_VALUES: usize = i32::MAX as usize;
/// cuBLAS is fastest on matrices that start at a multiple of this many values.
const ALIGNMENT: usize = 64;

/// Row by row, in memory that something else owns.
#[derive(Clone, Copy)]
pub(super) struct GpuMatrix {
    pub address: Address,
    pub rows: usize,
    pub columns: usize,
}

impl GpuMatrix {
    pub fn len(self) -> usize {
        self.rows * self.columns
    }

    /// The same shape elsewhere.
    pub fn at(self, address: Address) -> Self {
        Self { address, ..self }
    }
}

/// Several lists in one buffer, so that one transfer or one kernel serves them all.
pub(super) struct Packed {
    buffer: CudaSlice<f32>,
    ranges: Vec<Range<usize>>,
}

impl Packed {
    pub fn zeros(
        stream: &Arc<CudaStream>,
        lengths: impl IntoIterator<Item = usize>,
    ) -> Result<Self> {
        let mut ranges = Vec::new();
        let mut end = 0;
        for length in lengths {
            ranges.push(end..end + length);
            end += length.next_multiple_of(ALIGNMENT);
        }
        if end > MAX_VALUES {
            return Err(Error::Gpu(format!("a layer has over {MAX_VALUES} values: lower `batch`")));
        }
        Ok(Self { buffer: stream.alloc_zeros(end.max(1))?, ranges })
    }

    pub fn of(stream: &Arc<CudaStream>, lists: &[Vec<f32>]) -> Result<Self> {
        let mut packed = Self::zeros(stream, lists.iter().map(Vec::len))?;
        packed.write(lists)?;
        Ok(packed)
    }

    /// With the gaps between the lists, which hold zeros.
    pub fn len(&self) -> usize {
        self.buffer.len()
    }

    pub fn address(&self, list: usize) -> Address {
        let (start, _) = self.buffer.device_ptr(self.buffer.stream());
        start as Address + size_of::<f32>() * self.ranges[list].start
    }

    /// Lists that are left out become zeros.
    pub fn write(&mut self, lists: &[Vec<f32>]) -> Result<()> {
        let mut all = vec![0.0; self.len()];
        for (range, list) in self.ranges.iter().zip(lists) {
            all[range.clone()].copy_from_slice(list);
        }
        let stream = self.buffer.stream().clone();
        Ok(stream.memcpy_htod(&all, &mut self.buffer)?)
    }

    pub fn read(&self) -> Result<Vec<Vec<f32>>> {
        let stream = self.buffer.stream();
        let all = stream.clone_dtoh(&self.buffer)?;
        stream.synchronize()?;
        Ok(self.ranges.iter().map(|range| all[range.clone()].to_vec()).collect())
    }
}
