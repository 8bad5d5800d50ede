//! Finds the launchers that each contract is for, and checks it against their parameters.

mod check;
mod subject;

use formats::symbol;
use model::contract::{Checked, Contract, Launcher};
use model::error::{Result, gather};
use model::generic::Kind;
use model::interface::Interface;
use model::text::list;

use subject::Subject;

/// The interface must have its launchers. The contract of a template or a family is also that of each of its
/// kernels' own launchers, unless one has a contract itself.
pub fn bind(interface: &Interface, contracts: &[Contract]) -> Result<Vec<Checked>> {
    let mut all = gather(contracts.iter().map(|contract| {
        check::against(contract, &Subject::of(named(contract, interface)?, interface))
    }))?;
    for (index, checked) in all.iter().enumerate() {
        if all[..index].iter().any(|earlier| earlier.launcher == checked.launcher) {
            return Err(checked.contract.error("this kernel has another contract. Remove one"));
        }
    }
    for checked in all.clone() {
        let Launcher::Generic(index) = checked.launcher else { continue };
        for member in &interface.launchers.generics[index].members {
            let own = Launcher::Own(member.kernel);
            if interface.kernels[member.kernel].launcher.is_some()
                && all.iter().all(|one| one.launcher != own)
            {
                let constants = Subject::of(own, interface).constants;
                all.push(Checked { launcher: own, constants, ..checked.clone() });
            }
        }
    }
    Ok(all)
}

/// A launcher's own name comes first, and then what the source calls it.
fn named(contract: &Contract, interface: &Interface) -> Result<Launcher> {
    let Interface { kernels, launchers, .. } = interface;
    let mut own_names = Vec::new();
    let mut other_names = Vec::new();
    for (index, kernel) in kernels.iter().enumerate() {
        let overload = launchers.overloads.iter().find(|one| one.kernel == index);
        for path in kernel.launcher.iter().chain(overload.map(|one| &one.path)) {
            own_names.push((path.join("::"), Launcher::Own(index)));
            other_names.extend(
                symbol::signature(&kernel.signature.symbol)
                    .map(|name| (name, Launcher::Own(index))),
            );
        }
    }
    for (index, generic) in launchers.generics.iter().enumerate() {
        own_names.push((generic.path.join("::"), Launcher::Generic(index)));
        if let Kind::Family(pattern) = &generic.kind {
            other_names.push((pattern.clone(), Launcher::Generic(index)));
        }
    }
    let wanted = contract.kernel.replace(' ', "");
    for names in [&own_names, &other_names] {
        let mut found =
            Vec::from_iter(names.iter().filter(|(name, _)| name.replace(' ', "") == wanted));
        found.dedup_by_key(|(_, launcher)| *launcher);
        match found[..] {
            [] => {}
            [(_, only)] => return Ok(*only),
            _ => return Err(contract.error("several launchers want this name. Name a family by its pattern, or give an instance a name with `instantiate`")),
        }
    }
    const MOST_SHOWN: usize = 20;
    own_names.sort_by_key(|(name, _)| !name.starts_with(&wanted));
    let shown = list(own_names.iter().take(MOST_SHOWN).map(|(name, _)| name));
    let more = if own_names.len() > MOST_SHOWN { " and more" } else { "" };
    Err(contract.error(&format!("its module has no launcher of this name. It has ({shown}{more})")))
}
