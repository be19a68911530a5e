//! Where a kernel's variables lie. Every scalar takes one word, and nothing is padded.

use naga::{AddressSpace, ArraySize, GlobalVariable, Handle, Module, Type, TypeInner};

use crate::engine::op::wgsl::bindings;

/// A pointer has its region above these bits, and its word in them. A binding's region is its number.
const OFFSET_BITS: u32 = 29;
pub const WORKGROUP: u32 = bindings::COUNT;
/// An invocation's own variables.
pub const PRIVATE: u32 = WORKGROUP + 1;
/// Points beyond a buffer, where loads give 0 and stores are dropped.
pub const NOWHERE: u32 = (PRIVATE + 1) * (1 << OFFSET_BITS);

pub fn pointer(region: u32, offset: usize) -> u32 {
    (region << OFFSET_BITS) | offset as u32
}

pub fn region(pointer: u32) -> u32 {
    pointer >> OFFSET_BITS
}

pub fn offset(pointer: u32) -> usize {
    (pointer % (1 << OFFSET_BITS)) as usize
}

pub struct Layout<'a> {
    pub module: &'a Module,
    /// The words in each type. An array of no fixed length has none.
    sizes: Vec<usize>,
    /// A pointer to each global variable.
    globals: Vec<u32>,
    /// The words that an invocation's global variables take.
    pub private_words: usize,
}

impl<'a> Layout<'a> {
    pub fn new(module: &'a Module) -> Self {
        let mut layout = Self { module, sizes: Vec::new(), globals: Vec::new(), private_words: 0 };
        // A type comes after those that it is made of.
        for (_, ty) in module.types.iter() {
            layout.sizes.push(layout.words(&ty.inner));
        }
        let mut workgroup_words = 0;
        for (_, global) in module.global_variables.iter() {
            let words = layout.size(global.ty);
            let allocate = |region, end: &mut usize| pointer(region, std::mem::replace(end, *end + words));
            layout.globals.push(match (global.space, &global.binding) {
                (AddressSpace::WorkGroup, _) => allocate(WORKGROUP, &mut workgroup_words),
                (AddressSpace::Private, _) => allocate(PRIVATE, &mut layout.private_words),
                (_, Some(binding)) => pointer(binding.binding, 0),
                (_, None) => NOWHERE,
            });
        }
        layout
    }

    pub fn global(&self, global: Handle<GlobalVariable>) -> u32 {
        self.globals[global.index()]
    }

    pub fn size(&self, ty: Handle<Type>) -> usize {
        self.sizes[ty.index()]
    }

    pub fn words(&self, ty: &TypeInner) -> usize {
        match ty {
            TypeInner::Struct { members, .. } => members.iter().map(|member| self.size(member.ty)).sum(),
            TypeInner::Vector { .. } | TypeInner::Matrix { .. } | TypeInner::Array { .. } => {
                let (stride, count) = self.elements(ty);
                stride * count.unwrap_or(0)
            }
            _ => 1,
        }
    }

    /// The words in each element of an array, a matrix or a vector, or of one that is pointed to; and their number.
    pub fn elements(&self, ty: &TypeInner) -> (usize, Option<usize>) {
        match *ty {
            TypeInner::Pointer { base, .. } => self.elements(&self.module.types[base].inner),
            TypeInner::Vector { size, .. } | TypeInner::ValuePointer { size: Some(size), .. } => (1, Some(size as _)),
            TypeInner::Matrix { columns, rows, .. } => (rows as usize, Some(columns as usize)),
            TypeInner::Array { base, size: ArraySize::Constant(count), .. } => {
                (self.size(base), Some(count.get() as _))
            }
            TypeInner::Array { base, .. } => (self.size(base), None),
            _ => (1, Some(1)),
        }
    }

    /// The word at which a member starts, if `ty` is a struct or points to one.
    pub fn member(&self, ty: &TypeInner, index: usize) -> Option<usize> {
        match ty {
            TypeInner::Pointer { base, .. } => self.member(&self.module.types[*base].inner, index),
            TypeInner::Struct { members, .. } => Some(members[..index].iter().map(|member| self.size(member.ty)).sum()),
            _ => None,
        }
    }

    /// What the kernel calls the word at `pointer`, such as `tile[3][0]`.
    pub fn spell(&self, pointer: u32) -> String {
        let globals = self.module.global_variables.iter().map(|(handle, global)| (self.global(handle), global));
        let earlier = globals.filter(|&(start, _)| region(start) == region(pointer) && start <= pointer);
        let Some((start, global)) = earlier.max_by_key(|&(start, _)| start) else { return String::new() };
        let (mut name, mut ty, mut word) =
            (global.name.clone().unwrap_or_default(), global.ty, offset(pointer - start));
        while let TypeInner::Array { base, .. } = self.module.types[ty].inner {
            name += &format!("[{}]", word / self.size(base));
            (ty, word) = (base, word % self.size(base));
        }
        name
    }
}
