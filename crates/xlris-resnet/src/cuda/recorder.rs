//! The GPU's libraries, which are loaded at run time, and the recording of their calls as a graph.
//!
//! The kernels and cuBLAS trust the addresses and the sizes that they get. Those come from
//! `pass.rs` alone, and a pass owns its memory for as long as its graph lives.
#![expect(unsafe_code)]

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use cudarc::cublas::sys::cublasComputeType_t::{CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_FAST_TF32};
use cudarc::cublas::sys::cublasGemmAlgo_t::CUBLAS_GEMM_DFALT;
use cudarc::cublas::sys::cublasOperation_t::{CUBLAS_OP_N, CUBLAS_OP_T};
use cudarc::cublas::sys::cudaDataType_t::CUDA_R_32F;
use cudarc::cublas::{self, CudaBlas};
use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{
    self, CudaContext, CudaGraph, CudaModule, CudaStream, LaunchConfig, PushKernelArg,
};
use cudarc::nvrtc::{self, CompileOptions};

use super::memory::{Address, GpuMatrix};
use crate::adam::AdamStep;
use crate::layers::{NORM_EPSILON, NORM_MOMENTUM};
use crate::{Error, Result};

/// In a table of inputs, a tap that leaves the map.
pub(super) const PADDING: u32 = u32::MAX;
/// The scratch values of one branch's products: the 32 MiB that cuBLAS asks for on an H100.
pub(super) const WORKSPACE: usize = 8 << 20;
/// A block that sums takes this many columns, which fill one sector of the memory.
const COLUMNS: u32 = 8;
/// It has this many threads for each.
const LANES: u32 = 64;
/// The threads of any other block.
const THREADS: u32 = 256;

/// One serves all trainings, since closing a cuBLAS handle would break a recording elsewhere.
static RECORDER: LazyLock<Result<Mutex<Recorder>, String>> =
    LazyLock::new(|| Recorder::open().map(Mutex::new).map_err(|cause| cause.to_string()));

/// Nothing runs while it records.
pub(super) struct Recorder {
    kernels: Arc<CudaModule>,
    blas: CudaBlas,
    /// One for each [`Branch`].
    branches: [Arc<CudaStream>; 2],
}

/// The weights' gradients are not needed before Adam's step, so they run beside the rest.
#[derive(Clone, Copy)]
pub(super) enum Branch {
    Main,
    Side,
}

/// c = a · b, or c + a · b.
pub(super) struct GpuProduct {
    pub a: GpuMatrix,
    pub b: GpuMatrix,
    pub c: GpuMatrix,
    /// Of a and of b.
    pub transposes: [bool; 2],
    pub adds: bool,
}

/// Calls that can be run again and again, with one launch.
pub(super) struct Graph(CudaGraph);

// SAFETY: a graph may move between threads, and all calls on it take it as `mut`.
unsafe impl Send for Graph {}
// SAFETY: as above.
unsafe impl Sync for Graph {}

impl Graph {
    pub fn launch(&mut self, stream: &CudaStream) -> Result<()> {
        stream.context().bind_to_thread()?;
        // SAFETY: both handles are alive.
        Ok(unsafe { driver::result::graph::launch(self.0.cu_graph_exec(), stream.cu_stream()) }?)
    }
}

fn with_recorder<T>(work: impl FnOnce(&Recorder) -> Result<T>) -> Result<T> {
    let recorder = RECORDER.as_ref().map_err(|cause| Error::Gpu(cause.clone()))?;
    work(&recorder.lock().unwrap_or_else(PoisonError::into_inner))
}

/// A queue on the first GPU. Those of several trainings run side by side.
pub(super) fn new_stream() -> Result<Arc<CudaStream>> {
    with_recorder(|recorder| Ok(recorder.branches[0].context().new_stream()?))
}

/// The graph of the `calls`, and what they returned.
pub(super) fn record<T>(calls: impl FnOnce(&Recorder) -> Result<T>) -> Result<(Graph, T)> {
    with_recorder(|recorder| {
        let main = &recorder.branches[Branch::Main as usize];
        // Other trainings go on meanwhile, and the calls allocate.
        main.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)?;
        let returned = calls(recorder);
        let graph = main.end_capture(CUgraphInstantiate_flags(0));
        let returned = returned?;
        let graph = graph?.ok_or_else(|| Error::Gpu("it recorded nothing".to_owned()))?;
        Ok((Graph(graph), returned))
    })
}

impl Recorder {
    fn open() -> Result<Self, Box<dyn std::error::Error>> {
        // SAFETY: these load NVIDIA's own libraries. Without the check, cudarc would panic.
        let libraries = unsafe {
            [
                ("NVIDIA's driver", driver::sys::is_culib_present()),
                ("cuBLAS", cublas::sys::is_culib_present()),
                ("NVRTC", nvrtc::sys::is_culib_present()),
            ]
        };
        if let Some((name, _)) = libraries.iter().find(|(_, is_present)| !is_present) {
            return Err(format!("{name} is not on the path of libraries").into());
        }
        let context = CudaContext::new(0)?;
        // SAFETY: each buffer is used only in the order of the stream that allocated it.
        unsafe { context.disable_event_tracking() };
        let options = vec![
            format!("-DPADDING={PADDING}u"),
            format!("-DCOLUMNS={COLUMNS}"),
            format!("-DLANES={LANES}"),
            format!("-DNORM_EPSILON={NORM_EPSILON:e}f"),
            format!("-DNORM_MOMENTUM={NORM_MOMENTUM:e}f"),
            format!("-DBETA2={:e}f", AdamStep::BETA2),
            format!("-DADAM_EPSILON={:e}f", AdamStep::EPSILON),
        ];
        let options = CompileOptions { options, ..CompileOptions::default() };
        let code = nvrtc::compile_ptx_with_opts(include_str!("kernels.cu"), options)?;
        let branches = [context.new_stream()?, context.new_stream()?];
        let blas = CudaBlas::new(branches[0].clone())?;
        Ok(Self { kernels: context.load_module(code)?, blas, branches })
    }

    /// A kernel with a thread for each of `count` values. It gets the count first.
    pub fn for_each(&self, kernel: &str, count: usize, arguments: &[usize]) -> Result<()> {
        let blocks = (count as u32).div_ceil(THREADS);
        self.launch(kernel, (blocks, 1), (THREADS, 1), &[&[count], arguments].concat())
    }

    /// A kernel that sums over rows, in `slices`. It gets the rows and the columns first.
    pub fn for_columns(
        &self,
        kernel: &str,
        [rows, columns, slices]: [usize; 3],
        arguments: &[usize],
    ) -> Result<()> {
        let blocks = ((columns as u32).div_ceil(COLUMNS), slices as u32);
        self.launch(kernel, blocks, (COLUMNS, LANES), &[&[rows, columns], arguments].concat())
    }

    /// Of a count, the kernel reads the low half.
    fn launch(
        &self,
        kernel: &str,
        blocks: (u32, u32),
        threads: (u32, u32),
        arguments: &[usize],
    ) -> Result<()> {
        let function = self.kernels.load_function(kernel)?;
        let mut call = self.branches[Branch::Main as usize].launch_builder(&function);
        for argument in arguments {
            call.arg(argument);
        }
        let grid_dim = (blocks.0, blocks.1, 1);
        let block_dim = (threads.0, threads.1, 1);
        // SAFETY: see the top of this file.
        unsafe { call.launch(LaunchConfig { grid_dim, block_dim, shared_mem_bytes: 0 }) }?;
        Ok(())
    }

    /// What follows on the `branch` waits for all that the `other` has so far.
    pub fn wait(&self, branch: Branch, other: Branch) -> Result<()> {
        Ok(self.branches[branch as usize].join(&self.branches[other as usize])?)
    }

    /// `workspaces` has [`WORKSPACE`] values for each branch.
    pub fn multiply(
        &self,
        GpuProduct { a, b, c, transposes, adds }: GpuProduct,
        branch: Branch,
        workspaces: [Address; 2],
        in_tf32: bool,
    ) -> Result<()> {
        let handle = *self.blas.handle();
        let [of_a, of_b] = transposes.map(|is_so| if is_so { CUBLAS_OP_T } else { CUBLAS_OP_N });
        let inner = if transposes[0] { a.rows } else { a.columns };
        let one = 1.0f32;
        let kept = f32::from(adds);
        // SAFETY: see the top of this file.
        unsafe {
            cublas::result::set_stream(handle, self.branches[branch as usize].cu_stream().cast())?;
            let workspace = workspaces[branch as usize] as *mut _;
            cublas::sys::cublasSetWorkspace_v2(handle, workspace, size_of::<f32>() * WORKSPACE)
                .result()?;
            // cuBLAS stores column by column, so it is asked for cᵀ = bᵀ · aᵀ.
            cublas::result::gemm_ex(
                handle,
                of_b,
                of_a,
                c.columns as i32,
                c.rows as i32,
                inner as i32,
                (&raw const one).cast(),
                b.address as *const _,
                CUDA_R_32F,
                b.columns as i32,
                a.address as *const _,
                CUDA_R_32F,
                a.columns as i32,
                (&raw const kept).cast(),
                c.address as *mut _,
                CUDA_R_32F,
                c.columns as i32,
                if in_tf32 { CUBLAS_COMPUTE_32F_FAST_TF32 } else { CUBLAS_COMPUTE_32F },
                CUBLAS_GEMM_DFALT,
            )?;
        }
        Ok(())
    }
}

impl From<driver::DriverError> for Error {
    fn from(cause: driver::DriverError) -> Self {
        Self::Gpu(cause.to_string())
    }
}

impl From<cublas::result::CublasError> for Error {
    fn from(cause: cublas::result::CublasError) -> Self {
        Self::Gpu(cause.to_string())
    }
}
