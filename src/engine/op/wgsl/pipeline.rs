//! Compiling a user's kernel for one device.

use super::UserKernel;
use super::bindings::{self, CHANGE, FLAG, PARAMS};
use crate::engine::Result;
use crate::engine::limits::format_bytes;

pub fn ensure_within_limits(kernel: &UserKernel, limits: &wgpu::Limits) -> Result<()> {
    let (sides, most) =
        ([kernel.block[0], kernel.block[1], kernel.layers], limits.max_compute_invocations_per_workgroup);
    let invocations: u64 = sides.into_iter().map(u64::from).product();
    if invocations > u64::from(most) {
        let place = kernel.source.rfind("@workgroup_size").map(|start| start..start + "@workgroup_size".len());
        let size = sides.map(|side| side.to_string())[..kernel.axes()].join("×");
        let message = format!("a workgroup of {size} has {invocations} invocations, and this device allows {most}");
        return Err(kernel.diagnostic(place, message, Vec::new()));
    }
    let ((bytes, place), most) = (kernel.shared.clone(), u64::from(limits.max_compute_workgroup_storage_size));
    if bytes > most {
        let [bytes, most] = [bytes, most].map(format_bytes);
        let message = format!("the workgroup memory comes to {bytes}, and this device allows {most}");
        return Err(kernel.diagnostic(place, message, Vec::new()));
    }
    Ok(())
}

pub fn bind_group_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let entry = |binding| {
        let ty = match binding {
            PARAMS => wgpu::BufferBindingType::Uniform,
            _ => wgpu::BufferBindingType::Storage { read_only: bindings::is_read_only(binding) },
        };
        let ty = wgpu::BindingType::Buffer {
            ty,
            has_dynamic_offset: matches!(binding, PARAMS | CHANGE),
            min_binding_size: None,
        };
        wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
    };
    let entries: Vec<_> = (0..=FLAG).map(entry).collect();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
}

/// What this device or its driver refuses is the kernel's fault, and leaves the device as it was.
pub fn compile(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    kernel: &UserKernel,
    source: &str,
) -> Result<wgpu::ComputePipeline> {
    use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
    let scopes = [Validation, Internal, OutOfMemory].map(|filter| device.push_error_scope(filter));
    let source = wgpu::ShaderSource::Wgsl(source.into());
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let layout = wgpu::PipelineLayoutDescriptor { label: None, bind_group_layouts: &[Some(layout)], immediate_size: 0 };
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: Some(&device.create_pipeline_layout(&layout)),
        module: &module,
        entry_point: Some(&kernel.entry_point),
        compilation_options: Default::default(),
        cache: None,
    });
    let errors: Vec<_> = scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
    let Some(error) = errors.last() else { return Ok(pipeline) };
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |&cause| cause.source());
    let said = pollster::block_on(module.get_compilation_info()).messages.into_iter().next();
    let place =
        said.as_ref().and_then(|said| said.location).map(|at| at.offset as usize..(at.offset + at.length) as usize);
    let cause = match said.as_ref().and_then(|said| said.message.split_once("error: ")) {
        // Its own excerpt follows on further lines.
        Some((_, text)) if place.is_some() && !text.starts_with('\n') => {
            text.lines().next().unwrap_or_default().to_owned()
        }
        _ => causes.last().map(ToString::to_string).unwrap_or_default(),
    };
    let cause = cause.split_whitespace().collect::<Vec<_>>().join(" ");
    Err(kernel.diagnostic(place, format!("this device cannot run it: {cause}"), Vec::new()))
}
