//! A compiled kernel.

use std::sync::Arc;

/// Storage buffers that a kernel may bind.
pub const BINDINGS: usize = 7;
pub const PARAMETER_BYTES: u32 = 64;

#[derive(Clone)]
pub struct Pipeline {
    pub raw: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
    /// The size of its workgroups.
    pub block: [u32; 2],
    /// The fields of its `Params`, after `first_group`.
    pub parameters: Arc<[String]>,
}

impl Pipeline {
    /// Compiles the entry point `main` of `source`. Its immediate data is a `struct Params` that
    /// starts with `first_group: vec2u`, to be added to its workgroup's id: a large launch is made in parts.
    pub fn new(device: &wgpu::Device, name: &str, block: [u32; 2], source: String) -> Self {
        let label = Some(name);
        let parameters = parameter_names(&source).into();
        let entries: [_; BINDINGS] = std::array::from_fn(|binding| wgpu::BindGroupLayoutEntry {
            binding: binding as u32,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only: !is_writable(&source, binding) },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        });
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&layout)],
            immediate_size: PARAMETER_BYTES,
        });
        let raw = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&pipeline_layout),
            module: &module,
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        Self { raw, layout, block, parameters }
    }
}

fn is_writable(source: &str, binding: usize) -> bool {
    source.contains(&format!("@binding({binding}) var<storage, read_write>"))
}

fn parameter_names(source: &str) -> Vec<String> {
    let body = source.split("struct Params {").nth(1).and_then(|rest| rest.split('}').next()).unwrap_or_default();
    let fields = body.lines().filter_map(|line| line.split("//").next()?.split_once(':'));
    fields.skip(1).map(|(name, _)| name.trim().to_owned()).collect()
}
