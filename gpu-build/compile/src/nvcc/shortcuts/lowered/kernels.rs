//! Describes the kernels, the variables, and the instances that the script asks for.

use formats::appended::INSTANCE_PREFIX;
use formats::dwarf::{Id, Node, Tag};
use formats::search::positions;
use formats::{ptx, symbol};
use model::types::{Layout, Scalar};
use reflect::Files;
use reflect::view::{self, DebugUnit};

use super::builder::{Builder, Described, FrontEndRun, unknown};
use super::integers::{Site, Written};
use super::syntax::{Item, Lowered, Type, is_made_up};
use super::types::POINTER;

/// `instances` is how many the script asks for. The error says what only debug info can describe.
pub fn read(run: FrontEndRun, instances: usize, files: Files) -> Described<DebugUnit> {
    let lowered = Lowered::read(run.lowered).ok_or("its lowered C is not as expected")?;
    let is_char_unsigned = Some(!run.is_char_signed);
    let mut builder = Builder::new(run, &lowered, files);
    builder.add_all(instances)?;
    let Builder { ptx, graph, answers, .. } = builder;
    let mut unit = DebugUnit::with_answers(ptx, graph, answers);
    unit.is_char_unsigned = is_char_unsigned;
    Ok(unit)
}

fn may_have_accessor(variable: &Item) -> bool {
    variable.declaration().is_none_or(|one| !one.ty.is_const())
        && symbol::variable_path(variable.name).is_some()
}

impl<'a> Builder<'a> {
    fn add_all(&mut self, instances: usize) -> Described<()> {
        self.references = self.find_references().ok_or("its stub is not as expected")?;
        let asked_for = self.add_instances(instances).ok_or("an instance is not a kernel")?;
        let (of_toolkit, own): (Vec<&Item>, Vec<_>) =
            self.lowered.kernels.iter().partition(|kernel| {
                self.is_in_toolkit(kernel.place) && !asked_for.contains(&kernel.name)
            });
        for kernel in own {
            self.add_kernel(kernel)?;
        }
        for variable in &self.lowered.variables {
            if !self.is_in_toolkit(variable.place) && may_have_accessor(variable) {
                self.add_variable(variable)?;
            }
        }
        self.add_template_enums(0)?;

        // A type is described once, so those that the user's code has come first.
        self.is_lenient = true;
        let first = self.ptx.entries.len();
        for kernel in of_toolkit {
            self.add_kernel(kernel)?;
        }
        self.add_template_enums(first)
    }

    /// The stub passes a reference on as `__device_stub_SYMBOL(…, __cudaAddressOf(… __cuda_INDEX), …)`.
    fn find_references(&self) -> Option<Vec<(&'a str, usize)>> {
        let stub = self.run.stub;
        let find = |at: usize| {
            let symbol = stub[..at].rsplit_once("__device_stub_")?.1.split('(').next()?;
            let index = stub[at..].split_once("__cuda_")?.1.split(')').next()?.parse().ok()?;
            // The stub of an `extern "C"` kernel has a mangled name too.
            let kernels = || self.lowered.kernels.iter().map(|kernel| kernel.name);
            let kernel = kernels().find(|name| *name == symbol);
            Some((
                kernel.or_else(|| kernels().find(|name| *name == symbol::own_name(symbol)))?,
                index,
            ))
        };
        positions(stub, "__cudaAddressOf(").into_iter().map(find).collect()
    }

    /// Gives the instances' symbols.
    fn add_instances(&mut self, count: usize) -> Option<Vec<&'a str>> {
        let mut symbols = Vec::new();
        for function in self.lowered.functions_from(INSTANCE_PREFIX) {
            let symbol = function.returned_symbol()?;
            self.lowered.kernels.iter().find(|kernel| kernel.name == symbol)?;
            let declaration = slot(function.name, POINTER, false);
            self.ptx.variables.push(ptx::Variable { declaration, points_to: Some(symbol.into()) });
            symbols.push(symbol);
        }
        (symbols.len() == count).then_some(symbols)
    }

    fn add_kernel(&mut self, kernel: &Item<'a>) -> Described<()> {
        let mut function = self.node_at(Tag::Subprogram, kernel.place);
        let mut slots = Vec::new();
        let mut parameters = kernel.parameters().ok_or_else(|| unknown(kernel.name))?;
        for (_, index) in self.references.iter().filter(|(one, _)| *one == kernel.name) {
            let ty = &mut parameters.get_mut(*index).ok_or_else(|| unknown(kernel.name))?.ty;
            let Type::Pointer(inner) = std::mem::replace(ty, Type::Void) else {
                return Err(unknown(kernel.name));
            };
            *ty = Type::Reference(inner);
        }
        for parameter in parameters {
            let name = source_name(parameter.name);
            // The stub has each parameter's true type, in a symbol.
            let written = Written {
                site: Site::Parameter,
                name: name.unwrap_or_default(),
                place: parameter.place,
                owner: self.run.stub,
            };
            let ty = self.convert(&parameter.ty, written)?;
            let name = name.map(str::to_owned);
            function.children.push(self.add(Node { name, ty, ..Node::new(Tag::FormalParameter) }));
            slots.push(self.slot_for(parameter.name, ty).ok_or_else(|| unknown(kernel.name))?);
        }
        let id = self.add(function);
        self.graph.symbols.insert(kernel.name.to_owned(), id);
        self.ptx.entries.push(ptx::Entry {
            symbol: kernel.name.to_owned(),
            position: 0,
            parameters: slots,
            bounds: Default::default(),
        });
        Ok(())
    }

    fn add_variable(&mut self, variable: &Item<'a>) -> Described<()> {
        let Item { name: symbol, place, .. } = *variable;
        let declaration = variable.declaration().ok_or_else(|| unknown(symbol))?;
        let name = &symbol::own_name(symbol);
        let ty = self.convert(
            &declaration.ty,
            Written { site: Site::Statement, name, place, owner: symbol },
        )?;
        let node = Node { ty, ..self.node_at(Tag::Variable, place) };
        let id = self.add(node);
        self.graph.symbols.insert(symbol.to_owned(), id);
        let mut slot = self.slot_for(symbol, ty).ok_or_else(|| unknown(symbol))?;
        slot.layout.align = slot.layout.align.max(declaration.align.unwrap_or(1));
        self.ptx.variables.push(ptx::Variable { declaration: slot, points_to: None });
        Ok(())
    }

    /// Adds the enums of which the kernels from this index on take values as template arguments.
    fn add_template_enums(&mut self, first_kernel: usize) -> Described<()> {
        for name in view::template_enums(&self.ptx.entries[first_kernel..]) {
            let last = name.rsplit("::").next().unwrap_or_default();
            let mut candidates = self.lowered.enums.iter().filter(|one| one.name.contains(last));
            let item = candidates.find(|one| symbol::name(one.name) == name);
            let item = item.filter(|item| !self.integers.is_written_as_integer(item));
            self.tagged(item.ok_or_else(|| unknown(last))?.name)?;
        }
        Ok(())
    }

    fn slot_for(&self, name: &str, ty: Option<Id>) -> Option<ptx::Declaration> {
        let Layout { size, align } = *self.layouts.get(&ty?)?;
        let (_, node) = self.graph.resolve(ty)?;
        let is_aggregate = matches!(node.tag, Tag::StructureType | Tag::UnionType);
        Some(slot(name, Layout { size: size.max(1), align }, is_aggregate))
    }
}

fn slot(name: &str, layout: Layout, is_aggregate: bool) -> ptx::Declaration {
    ptx::Declaration {
        name: name.to_owned(),
        type_name: "b8".into(),
        element: Scalar::Uint(1),
        len: is_aggregate.then_some(layout.size),
        layout,
    }
}

/// The front end calls a parameter without a name `__T0`, and an item of the pack `xs` `__1_20_3_xs`.
fn source_name(name: &str) -> Option<&str> {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if is_made_up(name) {
        return None;
    }
    let pieces: Vec<_> = name.strip_prefix("__").unwrap_or_default().splitn(4, '_').collect();
    match pieces[..] {
        [index, line, column, own] if [index, line, column].into_iter().all(is_number) => Some(own),
        _ => Some(name),
    }
}
