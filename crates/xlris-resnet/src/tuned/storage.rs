//! Plain slices in and out of candle's tensors and its graph.

use std::cell::Cell;
use std::sync::Mutex;

use candle_core::{
    CpuStorage, CustomOp3, Device, InplaceOp1, Layout, Result, Shape, Storage, Tensor, bail,
};

/// Runs `work` on the values of CPU tensors.
pub(super) fn read<const N: usize, T>(
    tensors: [&Tensor; N],
    work: impl FnOnce([&[f32]; N]) -> T,
) -> Result<T> {
    let packed = tensors.iter().map(|tensor| tensor.contiguous()).collect::<Result<Vec<_>>>()?;
    let guards: Vec<_> = packed.iter().map(Tensor::storage_and_layout).collect();
    let mut slices = [&[][..]; N];
    for (slice, (storage, layout)) in slices.iter_mut().zip(&guards) {
        let Storage::Cpu(storage) = &**storage else { bail!("the tuned kernels run on the CPU") };
        *slice = &storage.as_slice()?[layout.start_offset()..][..layout.shape().elem_count()];
    }
    Ok(work(slices))
}

/// Runs `work` on the values of a CPU tensor that owns its whole storage, in place.
pub(super) fn change(tensor: &Tensor, work: impl FnOnce(&mut [f32]) -> Result<()>) -> Result<()> {
    tensor.inplace_op1(&Change(Cell::new(Some(work))))
}

struct Change<F>(Cell<Option<F>>);

impl<F: FnOnce(&mut [f32]) -> Result<()>> InplaceOp1 for Change<F> {
    fn name(&self) -> &'static str {
        "xlris-change"
    }

    fn cpu_fwd(&self, storage: &mut CpuStorage, _: &Layout) -> Result<()> {
        let (CpuStorage::F32(values), Some(work)) = (storage, self.0.take()) else {
            bail!("expected f32 values")
        };
        work(values)
    }
}

/// The gradient of each of an operation's inputs, where it has one.
pub(super) type Gradients = [Option<Vec<f32>>; 3];

/// Enters `output`, of `columns` columns, into the graph as a function of three inputs.
///
/// `backward` gets the inputs, the output and the output's gradient. An operation with fewer inputs
/// repeats one, and gives it no second gradient.
pub(super) fn record<B>(
    inputs: [&Tensor; 3],
    output: Vec<f32>,
    columns: usize,
    backward: B,
) -> Result<Tensor>
where
    B: Fn([&[f32]; 5]) -> Gradients + Send + Sync + 'static,
{
    let shape = (output.len() / columns, columns).into();
    inputs[0].apply_op3(
        inputs[1],
        inputs[2],
        Recorded { output: Mutex::new(output), shape, backward },
    )
}

struct Recorded<B> {
    output: Mutex<Vec<f32>>,
    shape: Shape,
    backward: B,
}

impl<B: Fn([&[f32]; 5]) -> Gradients> CustomOp3 for Recorded<B> {
    fn name(&self) -> &'static str {
        "xlris-kernel"
    }

    fn cpu_fwd(
        &self,
        _: &CpuStorage,
        _: &Layout,
        _: &CpuStorage,
        _: &Layout,
        _: &CpuStorage,
        _: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let Ok(mut output) = self.output.lock() else { bail!("a kernel panicked") };
        Ok((CpuStorage::F32(std::mem::take(&mut output)), self.shape.clone()))
    }

    fn bwd(
        &self,
        a: &Tensor,
        b: &Tensor,
        c: &Tensor,
        output: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let [to_a, to_b, to_c] = read([a, b, c, output, gradient], &self.backward)?;
        let like = |values: Option<Vec<f32>>, input: &Tensor| {
            values.map(|values| Tensor::from_vec(values, input.shape(), &Device::Cpu)).transpose()
        };
        Ok((like(to_a, a)?, like(to_b, b)?, like(to_c, c)?))
    }
}
