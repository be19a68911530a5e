//! From WGSL text to a [`UserKernel`], with an error at its line for whatever breaks the language or the contract.

use std::ops::RangeInclusive;

use naga::front::wgsl;
use naga::valid::FunctionInfo;
use naga::{
    AddressSpace, Block, Expression, Function, Literal, Module, Scalar, ShaderStage, Span, Statement, StorageAccess,
    TypeInner,
};

use super::UserKernel;
use super::bindings::{self, CHANGE, PARAMS, PARAMS_BYTES};
use super::kernel::on_deep_stack;
use crate::engine::limits::format_bytes;
use crate::engine::{Error, Result};

pub const MAX_SOURCE_BYTES: usize = 128 << 10;
/// A software adapter keeps an invocation's variables on a thread's stack, and crashes on more than that holds.
const MAX_VARIABLE_BYTES: u64 = 64 << 10;
/// A driver inlines every call, so a few lines can grow until it runs out of memory.
const MAX_INLINED_EXPRESSIONS: usize = 100_000;
/// Of `STEPS`, and of each side of `CELLS`.
const COUNTS: RangeInclusive<u32> = 1..=4096;

impl UserKernel {
    /// `name` stands for `source` in messages.
    pub fn parse(name: &str, source: &str) -> Result<Self> {
        let text = Self { name: name.to_owned(), source: source.to_owned(), ..Self::default() };
        if source.len() > MAX_SOURCE_BYTES {
            let most = format_bytes(MAX_SOURCE_BYTES as u64);
            return Err(text.objection(Span::UNDEFINED, format!("a kernel may be {most} long at most")));
        }
        on_deep_stack(&text, || text.read())
    }

    fn read(&self) -> Result<Self> {
        let (module, info) = self.module()?;
        let [entry] = &module.entry_points[..] else {
            let count = module.entry_points.len();
            let message = format!("a kernel has one `@compute` entry point, and this file has {count} entry points");
            return Err(self.objection(Span::UNDEFINED, message));
        };
        if entry.stage != ShaderStage::Compute {
            return Err(self.objection(Span::UNDEFINED, format!("`{}` must be a `@compute` entry point", entry.name)));
        }
        self.ensure_small_variables(&module)?;
        self.ensure_small_when_inlined(&module, &entry.function)?;
        let uses = info.get_entry_point(0);
        let used = || module.global_variables.iter().filter(|&(handle, _)| !uses[handle].is_empty());
        let shared = || used().filter(|(_, global)| global.space == AddressSpace::WorkGroup);
        let count = |name, expression| Ok(self.constant(name, expression, COUNTS)?.unwrap_or(1));
        let functions = || module.functions.iter().map(|(_, function)| function).chain([&entry.function]);
        let least_bytes = self.binding_sizes(&module, uses)?;
        Ok(Self {
            name: self.name.clone(),
            source: self.source.clone(),
            entry_point: entry.name.clone(),
            block: [entry.workgroup_size[0], entry.workgroup_size[1]],
            layers: entry.workgroup_size[2],
            // An `|` takes only integers.
            cells: [count("CELLS", "CELLS.x | 0")?, count("CELLS", "CELLS.y | 0")?],
            steps: count("STEPS", "STEPS | 0")?.into(),
            max_radius: self.constant("MAX_RADIUS", "MAX_RADIUS | 0", 0..=u32::MAX)?.map(|radius| radius as usize),
            seeks_parity: self.constant("PARITY", "PARITY", 0..=1)? != Some(0),
            reports_change: least_bytes[CHANGE as usize] > 0,
            shared: (
                shared().map(|(_, global)| bytes(&module, global.ty)).sum(),
                shared().next().and_then(|(handle, _)| module.global_variables.get_span(handle).to_range()),
            ),
            measures_result: functions().any(|function| measures_result(&module, function)),
            least_bytes,
        })
    }

    /// Every declaration must keep the contract, but only those that the entry point `uses` have a size.
    fn binding_sizes(&self, module: &Module, uses: &FunctionInfo) -> Result<[u64; bindings::COUNT as usize]> {
        let mut sizes = [0; bindings::COUNT as usize];
        for (handle, global) in module.global_variables.iter() {
            let Some(binding) = &global.binding else { continue };
            let (number, span) = (binding.binding, module.global_variables.get_span(handle));
            if binding.group != 0 || number >= bindings::COUNT {
                let names: Vec<_> = (0..bindings::COUNT).map(bindings::name).collect();
                let (last, names) = (names.len() - 1, names.join(", "));
                return Err(self.objection(span, format!("the only bindings are 0 to {last} of group 0: {names}")));
            }
            let is_atomic = module.types[global.ty].inner == TypeInner::Atomic(Scalar::U32);
            if global.space != bindings::space(number) || (number == CHANGE && !is_atomic) {
                return Err(
                    self.objection(span, format!("binding {number} must be `{}`", bindings::declaration(number)))
                );
            }
            let size = bytes(module, global.ty);
            if number == PARAMS && size > PARAMS_BYTES {
                return Err(self.objection(span, "`Params` has four `u32`, and no more: rows, cols, radius, iteration"));
            }
            if !uses[handle].is_empty() {
                sizes[number as usize] = size.max(sizes[number as usize]);
            }
        }
        Ok(sizes)
    }

    fn ensure_small_variables(&self, module: &Module) -> Result<()> {
        let too_large = |span, bytes| {
            let [bytes, most] = [bytes, MAX_VARIABLE_BYTES].map(format_bytes);
            Err(self
                .objection(span, format!("this takes an invocation's variables to {bytes}, and it may have {most}")))
        };
        let functions = module.functions.iter().map(|(_, function)| function);
        let functions = functions.chain(module.entry_points.iter().map(|entry| &entry.function));
        let globals = &module.global_variables;
        let private = globals.iter().filter(|(_, global)| global.space == AddressSpace::Private);
        let mut variables: Vec<_> = private.map(|(handle, global)| (global.ty, globals.get_span(handle))).collect();
        for function in functions {
            let locals = &function.local_variables;
            variables.extend(locals.iter().map(|(handle, local)| (local.ty, locals.get_span(handle))));
            // A value that is indexed is put in a variable too.
            for (handle, expression) in function.expressions.iter() {
                let ty = match *expression {
                    Expression::ZeroValue(ty) => ty,
                    Expression::Constant(constant) => module.constants[constant].ty,
                    _ => continue,
                };
                if bytes(module, ty) > MAX_VARIABLE_BYTES {
                    variables.push((ty, function.expressions.get_span(handle)));
                }
            }
        }
        let mut total = 0;
        for (ty, span) in variables {
            total += bytes(module, ty);
            if total > MAX_VARIABLE_BYTES {
                return too_large(span, total);
            }
        }
        Ok(())
    }

    /// A function comes after those that it calls.
    fn ensure_small_when_inlined(&self, module: &Module, entry: &Function) -> Result<()> {
        let mut sizes: Vec<usize> = Vec::new();
        for function in module.functions.iter().map(|(_, function)| function).chain([entry]) {
            let mut size = function.expressions.len() + 1;
            for (statement, span) in statements(&function.body) {
                let Statement::Call { function: callee, .. } = statement else { continue };
                size += sizes[callee.index()];
                if size > MAX_INLINED_EXPRESSIONS {
                    let message =
                        format!("with its calls written out, this has over {MAX_INLINED_EXPRESSIONS} operations");
                    return Err(self.objection(span, message));
                }
            }
            sizes.push(size);
        }
        Ok(())
    }

    /// The value of `expression`, if the file declares the `name` in it. The compiler works it out,
    /// so that a constant may be spelled in any way that WGSL allows.
    fn constant(&self, name: &str, expression: &str, allowed: RangeInclusive<u32>) -> Result<Option<u32>> {
        const PROBE: &str = "smooth_tui_probe";
        if !self.source.contains(name) {
            return Ok(None);
        }
        let with = |line: String| wgsl::parse_str(&format!("{}\n{line}", self.source));
        let Err(clash) = with(format!("const {name} = 0;")) else { return Ok(None) };
        let value = with(format!("const {PROBE} = u32({expression});")).ok().and_then(|module| {
            let (_, probe) = module.constants.iter().find(|(_, constant)| constant.name.as_deref() == Some(PROBE))?;
            match module.global_expressions[probe.init] {
                Expression::Literal(Literal::U32(value)) => Some(value),
                _ => None,
            }
        });
        value.filter(|value| allowed.contains(value)).map(Some).ok_or_else(|| {
            let (least, most) = COUNTS.into_inner();
            let form = match name {
                "CELLS" => format!("`const CELLS = vec2u(4, 8);`, with numbers from {least} to {most}"),
                "STEPS" => format!("`const STEPS = 2u;`, with a number from {least} to {most}"),
                "PARITY" => "`const PARITY = false;`".to_owned(),
                _ => format!("`const {name} = 2u;`"),
            };
            let declaration = clash.labels().filter_map(|(span, _)| span.to_range()).min_by_key(|place| place.start);
            self.diagnostic(declaration, format!("{name} must have the form {form}"), Vec::new())
        })
    }

    fn objection(&self, span: Span, message: impl std::fmt::Display) -> Error {
        self.diagnostic(span.to_range(), message, Vec::new())
    }
}

/// An array of no fixed length counts as one element.
fn bytes(module: &Module, ty: naga::Handle<naga::Type>) -> u64 {
    module.types[ty].inner.try_size(module.to_ctx()).unwrap_or(u32::MAX).into()
}

/// All that are in `block`, however deep.
fn statements(block: &Block) -> Vec<(&Statement, Span)> {
    let (mut found, mut blocks) = (Vec::new(), vec![block]);
    while let Some(block) = blocks.pop() {
        for (statement, span) in block.span_iter() {
            found.push((statement, *span));
            match statement {
                Statement::Block(inner) => blocks.push(inner),
                Statement::If { accept, reject, .. } => blocks.extend([accept, reject]),
                Statement::Loop { body, continuing, .. } => blocks.extend([body, continuing]),
                Statement::Switch { cases, .. } => blocks.extend(cases.iter().map(|case| &case.body)),
                _ => {}
            }
        }
    }
    found
}

fn measures_result(module: &Module, function: &Function) -> bool {
    let is_read_only = |array| match function.expressions[array] {
        Expression::GlobalVariable(global) => {
            module.global_variables[global].space == AddressSpace::Storage { access: StorageAccess::LOAD }
        }
        _ => false,
    };
    function.expressions.iter().any(|(_, own)| matches!(*own, Expression::ArrayLength(array) if !is_read_only(array)))
}
