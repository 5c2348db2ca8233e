//! Rewrites a module's functions, for passes that call helpers of their own making.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use shaderlift_ir::{Builder, Function, Module, Type, Value};

use crate::Error;
use crate::optimize::remove_unused_helpers;

/// A call names its helper in one byte.
const MAX_HELPERS: usize = 256;

/// How many routines a thread keeps. Past that it forgets them all, which only costs time.
const MAX_KEPT_ROUTINES: usize = 1024;

thread_local! {
    /// The routines that this thread has built, by name. Each comes last in its list, after the helpers that it calls.
    static ROUTINES: RefCell<FxHashMap<String, Rc<[Function]>>> = RefCell::default();
}

/// The module's helpers, and those that the running pass or guest has added.
#[derive(Default)]
pub struct Helpers {
    functions: RefCell<Vec<Function>>,
    /// The indices of those that [`Self::call_variant`] has called, so that it need not spell their names again.
    variants: RefCell<Vec<(Variant, u8)>>,
}

/// Names a helper by a stem and a number, as in `load_constants_8`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Variant {
    /// What follows the last underscore.
    pub number: u32,
    /// What the variants have in common.
    pub stem: &'static str,
}

impl Helpers {
    /// The helpers, each after those that it calls. It fails if there are more than a call can name.
    pub fn into_functions(self) -> Result<Vec<Function>, Error> {
        let functions = self.functions.into_inner();
        if functions.len() > MAX_HELPERS {
            return Err(Error::limit(format!("the shader needs more than {MAX_HELPERS} helper functions")));
        }
        Ok(functions)
    }

    /// Calls the helper of this name. On first use `body` builds it from its parameters.
    pub fn call(
        &self,
        b: &Builder,
        name: &str,
        arguments: &[Value],
        body: impl FnOnce(&Builder, &[Value]) -> Option<Value>,
    ) -> Value {
        let index = self.find(name).unwrap_or_else(|| self.add(build(b, name, arguments, body)));
        b.call(&self.functions.borrow(), index, arguments)
    }

    /// Calls a *routine*: a helper whose name says all that its body depends on, so that it is built once for all shaders.
    /// `body` makes its own calls through the helpers that it is given.
    pub fn call_routine(
        &self,
        b: &Builder,
        name: &str,
        arguments: &[Value],
        body: impl FnOnce(&Builder, &Self, &[Value]) -> Option<Value>,
    ) -> Value {
        let index = self.routine(b, name, arguments, body);
        b.call(&self.functions.borrow(), index, arguments)
    }

    /// Calls a helper that is needed often. If it `is_routine`, this is [`Self::call_routine`], and otherwise [`Self::call`].
    pub fn call_variant(
        &self,
        b: &Builder,
        variant: Variant,
        is_routine: bool,
        arguments: &[Value],
        body: impl FnOnce(&Builder, &Self, &[Value]) -> Option<Value>,
    ) -> Value {
        let known = self.variants.borrow().iter().find(|(other, _)| *other == variant).map(|&(_, index)| index);
        let index = known.unwrap_or_else(|| {
            let name = format!("{}_{}", variant.stem, variant.number);
            let index = match self.find(&name) {
                Some(index) => index,
                None if is_routine => self.routine(b, &name, arguments, body),
                None => self.add(build(b, &name, arguments, |b, parameters| body(b, self, parameters))),
            };
            self.variants.borrow_mut().push((variant, index));
            index
        });
        b.call(&self.functions.borrow(), index, arguments)
    }

    /// Returns the index of a routine, which is added if it is new.
    fn routine(
        &self,
        b: &Builder,
        name: &str,
        arguments: &[Value],
        body: impl FnOnce(&Builder, &Self, &[Value]) -> Option<Value>,
    ) -> u8 {
        self.find(name).unwrap_or_else(|| {
            let kept = ROUTINES.with_borrow(|routines| routines.get(name).cloned());
            self.import(&kept.unwrap_or_else(|| {
                let own = Self::default();
                own.add(build(b, name, arguments, |b, parameters| body(b, &own, parameters)));
                keep_routine(name, own.functions.into_inner().into())
            }))
        })
    }

    fn find(&self, name: &str) -> Option<u8> {
        self.functions.borrow().iter().position(|helper| helper.name == name).map(|index| index as u8)
    }

    /// If the index does not fit, `into_functions` refuses the module.
    fn add(&self, helper: Function) -> u8 {
        let mut helpers = self.functions.borrow_mut();
        helpers.push(helper);
        (helpers.len() - 1) as u8
    }

    /// Adds those of a routine's functions that are not here yet. Returns the routine's own index.
    fn import(&self, functions: &[Function]) -> u8 {
        let mut indices: Vec<u8> = Vec::new();
        for function in functions {
            let index = self.find(&function.name).unwrap_or_else(|| {
                let mut copy = function.clone();
                copy.renumber_calls(|callee| indices[usize::from(callee)]);
                self.add(copy)
            });
            indices.push(index);
        }
        indices[functions.len() - 1]
    }
}

fn build(
    b: &Builder,
    name: &str,
    arguments: &[Value],
    body: impl FnOnce(&Builder, &[Value]) -> Option<Value>,
) -> Function {
    let parameters: Vec<Type> = arguments.iter().map(|&argument| b.ty(argument)).collect();
    Builder::helper(name, &parameters, body)
}

fn keep_routine(name: &str, functions: Rc<[Function]>) -> Rc<[Function]> {
    ROUTINES.with_borrow_mut(|routines| {
        if routines.len() == MAX_KEPT_ROUTINES {
            routines.clear();
        }
        routines.insert(name.into(), functions.clone());
    });
    functions
}

/// Runs `change` on each function that `is_wanted`. Helpers that it adds are left as they are.
pub fn change_functions(
    module: &mut Module,
    is_wanted: impl Fn(&Function) -> bool,
    mut change: impl FnMut(&mut Function, &Helpers),
) -> Result<(), Error> {
    if !module.functions().any(&is_wanted) {
        return Ok(());
    }
    let helpers = Helpers { functions: RefCell::new(std::mem::take(&mut module.helpers)), ..Helpers::default() };
    let old_count = helpers.functions.borrow().len();
    for index in 0..old_count {
        if is_wanted(&helpers.functions.borrow()[index]) {
            let mut helper = helpers.functions.borrow()[index].clone();
            change(&mut helper, &helpers);
            helpers.functions.borrow_mut()[index] = helper;
        }
    }
    if is_wanted(&module.entry) {
        change(&mut module.entry, &helpers);
    }
    module.helpers = helpers.into_functions()?;
    if old_count != 0 {
        remove_unused_helpers(module);
    }
    Ok(())
}
