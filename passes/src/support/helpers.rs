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
pub struct Helpers(RefCell<Vec<Function>>);

impl Helpers {
    /// The helpers, each after those that it calls. It fails if there are more than a call can name.
    pub fn into_functions(self) -> Result<Vec<Function>, Error> {
        let functions = self.0.into_inner();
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
        b.call(&self.0.borrow(), index, arguments)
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
        let index = self.find(name).unwrap_or_else(|| {
            let kept = ROUTINES.with_borrow(|routines| routines.get(name).cloned());
            self.import(&kept.unwrap_or_else(|| {
                let own = Self::default();
                own.add(build(b, name, arguments, |b, parameters| body(b, &own, parameters)));
                keep_routine(name, own.0.into_inner().into())
            }))
        });
        b.call(&self.0.borrow(), index, arguments)
    }

    fn find(&self, name: &str) -> Option<u8> {
        self.0.borrow().iter().position(|helper| helper.name == name).map(|index| index as u8)
    }

    /// If the index does not fit, `into_functions` refuses the module.
    fn add(&self, helper: Function) -> u8 {
        let mut helpers = self.0.borrow_mut();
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
    let helpers = Helpers(RefCell::new(std::mem::take(&mut module.helpers)));
    let old_count = helpers.0.borrow().len();
    for index in 0..old_count {
        if is_wanted(&helpers.0.borrow()[index]) {
            let mut helper = helpers.0.borrow()[index].clone();
            change(&mut helper, &helpers);
            helpers.0.borrow_mut()[index] = helper;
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
