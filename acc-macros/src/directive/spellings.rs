//! The spellings of OpenACC 3.3 that acc does not have, each with what to write instead.
//!
//! `docs/porting.md` holds this table, and a test keeps the two alike.

/// Spellings, separated by commas, and their cure. `acc::name` is a directive, a macro or a
/// function. Of a clause, `name(word:)` is a modifier, and `name(..)` any other argument.
const CURES: &[(&str, &str)] = &[
    ("acc::loop", "write `#[acc::for_loop]`"),
    (
        "loop",
        "write `#[acc::parallel_loop]`; `#[acc::kernels]` and `#[acc::serial]` stand on a loop as they are",
    ),
    (
        "acc::kernels_loop",
        "write `#[acc::kernels]`, which also stands on a loop",
    ),
    (
        "acc::serial_loop",
        "write `#[acc::serial]`, which also stands on a loop",
    ),
    (
        "acc::update, acc::wait, acc::cache",
        "write it as a statement: `acc::update!(host(a));`, `acc::wait!(1);`, `acc::cache!(a[lo..hi]);`",
    ),
    (
        "acc::enter, acc::enter_data, acc::copyin, acc::create, acc::pcopyin, acc::pcreate, acc::present_or_copyin, acc::present_or_create",
        "write `acc::enter_data!(copyin(a));` or `acc::enter_data!(create(a));`",
    ),
    (
        "acc::exit, acc::exit_data, acc::copyout, acc::delete",
        "write `acc::exit_data!(copyout(a));` or `acc::exit_data!(delete(a));`",
    ),
    (
        "acc::update_device, acc::update_self",
        "write `acc::update!(device(a));` or `acc::update!(host(a));`",
    ),
    (
        "acc::wait_all, acc::wait_async, acc::wait_all_async",
        "write `acc::wait!();`, `acc::wait!(1, async(2));` or `acc::wait!(async(2));`",
    ),
    (
        "acc::atomic_read, acc::atomic_write, acc::atomic_update, acc::atomic_capture",
        "write `#[acc::atomic]`: the statement shows which form it is",
    ),
    ("acc::end", "remove it: a directive ends with its block"),
    ("acc::init", "call `acc::init(acc::device_type())`"),
    ("acc::shutdown", "remove it: a device ends with the process"),
    (
        "acc::set, device_num",
        "call `acc::set_device_type` or `acc::set_device_num`",
    ),
    (
        "acc::get_num_devices, acc::get_device_type, acc::get_device_num, acc::get_property",
        "call `acc::num_devices`, `acc::device_type`, `acc::device_num` or `acc::device_properties`",
    ),
    (
        "default_async, acc::get_default_async, acc::set_default_async",
        "keep the queue in a variable, and write `async(queue)`",
    ),
    (
        "pcopy, present_or_copy",
        "write `copy`, which uses data that is present",
    ),
    (
        "pcopyin, present_or_copyin",
        "write `copyin`, which uses data that is present",
    ),
    (
        "pcopyout, present_or_copyout",
        "write `copyout`, which uses data that is present",
    ),
    (
        "pcreate, present_or_create",
        "write `create`, which uses data that is present",
    ),
    (
        "copyout(zero:), create(zero:)",
        "remove `zero:`, which would change the answer, and `fill` the array with zeros first",
    ),
    (
        "deviceptr, acc::malloc, acc::free, acc::map_data, acc::unmap_data, acc::deviceptr, acc::hostptr",
        "keep the array in an `acc::Managed`, and lend it to other CUDA code with `#[acc::host_data(use_device(a))]`",
    ),
    (
        "acc::memcpy_to_device, acc::memcpy_from_device, acc::memcpy_device, acc::memcpy_d2d",
        "write `a.copy_from_slice(&b)`: acc moves what that needs",
    ),
    (
        "attach, detach, acc::attach, acc::detach",
        "remove it: name the field, as in `copy(s.x)`, or the whole struct",
    ),
    (
        "device_resident, link",
        "write `#[acc::declare(create)]` on a static `acc::Global`, or use an `acc::Managed`",
    ),
    (
        "device_type, dtype",
        "remove it, and keep the clauses after it that are meant for a GPU: the CPU ignores levels and sizes",
    ),
    (
        "bind, nohost, acc::on_device",
        "remove it: one body serves every device",
    ),
    ("self", "write `if(!condition)`"),
    (
        "gang(..), gang(num:)",
        "write `gang` alone, and `num_gangs(n)` on the region",
    ),
    (
        "worker(..), worker(num:)",
        "write `worker` alone, and `num_workers(n)` on the region",
    ),
    (
        "vector(..), vector(length:)",
        "write `vector` alone, and `vector_length(n)` on the region",
    ),
    (
        "gang(dim:), num_gangs(..)",
        "write `gang, collapse(n)` on the outermost loop, and one number in `num_gangs`",
    ),
    (
        "gang(static:)",
        "write `gang` alone: acc deals out the iterations",
    ),
    ("wait(devnum:)", "call `acc::set_device_num`, and then wait"),
];

/// What to write instead of `spelling`.
pub fn cure(spelling: &str) -> Option<&'static str> {
    let has_it = |(spellings, _): &&(&str, &str)| spellings.split(", ").any(|it| it == spelling);
    CURES.iter().find(has_it).map(|(_, cure)| *cure)
}

/// As [`cure`], for a routine with C's prefix or with suffixes, such as `acc::acc_copyin_async`.
pub fn cure_of_variant(spelling: &str) -> Option<&'static str> {
    let shorter = match spelling.strip_prefix("acc::acc_") {
        Some(name) => format!("acc::{name}"),
        None => {
            let suffixes = ["_async", "_finalize", "_device", "_string"];
            suffixes
                .iter()
                .find_map(|it| spelling.strip_suffix(it))?
                .to_owned()
        }
    };
    cure(&shorter).or_else(|| cure_of_variant(&shorter))
}

#[cfg(test)]
mod tests {
    use super::CURES;
    use crate::directive::Kind;

    #[test]
    fn the_manual_has_the_table() {
        let rows = CURES.iter().map(|(spellings, cure)| {
            format!("| `{}` | {cure} |\n", spellings.replace(", ", "`, `"))
        });
        let table: String = rows.collect();
        let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/porting.md");
        let page = std::fs::read_to_string(page).unwrap().replace('\r', "");
        let whole = format!("|---|---|\n{table}\n");
        assert!(page.contains(&whole), "docs/porting.md lacks:\n{table}");
    }

    #[test]
    fn each_spelling_gets_its_cure() {
        for (spellings, cure) in CURES {
            for spelling in spellings.split(", ") {
                let attribute = match spelling.starts_with("acc::") {
                    true => spelling.to_owned(),
                    false => format!("acc::kernels({spelling})"),
                };
                let attribute = attribute.replace("(..)", "(a, b)").replace(":)", ": a)");
                let function = format!("fn f() {{ #[{attribute}] for i in 0..9 {{}} }}");
                let function = function.parse().unwrap();
                let output = crate::item::expand(Kind::Offload, Default::default(), function);
                assert!(output.to_string().contains(cure), "{spelling}: {output}");
            }
        }
    }
}
