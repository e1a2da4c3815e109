#!/usr/bin/env bash
# What 50 kernels add to a crate's build: the processor time to compile one program with its
# directives and without them. Arguments go to cargo, such as --release.
set -euo pipefail
cd "$(dirname "$0")/.."
source=examples/build_cost.rs
trap 'rm -f $source' EXIT

# Ten each of a stream, a sum, a stencil, a search and a sparse product.
program() {
    echo '//! Fifty kernels.'
    for n in $(seq 10); do
        cat <<END
#[acc::parallel_loop]
fn stream$n(a: &mut [f64], b: &[f64]) {
    for i in 0..a.len() { a[i] += $n.0 * b[i]; }
}
#[acc::parallel_loop(reduction(+: sum))]
fn sum$n(a: &[f64], b: &[f64]) -> f64 {
    let mut sum = 0.0;
    for (x, y) in a.iter().zip(b) { sum += x * y + $n.0; }
    sum
}
#[acc::parallel_loop(collapse(2), reduction(max: change))]
fn stencil$n(a: &mut [f64], b: &[f64], n: usize) -> f64 {
    let mut change = 0.0f64;
    for j in 1..n - 1 { for i in 1..n - 1 {
        let p = j * n + i;
        a[p] = (b[p - 1] + b[p + 1] + b[p - n] + b[p + n]) / $n.5;
        change = change.max((a[p] - b[p]).abs());
    } }
    change
}
#[acc::parallel_loop(reduction(maxloc: peak))]
fn search$n(a: &[f64]) -> usize {
    let (mut peak, mut at) = (0.0, 0);
    for i in 0..a.len() { let q = a[i] * $n.5; if q > peak { peak = q; at = i; } }
    at
}
#[acc::parallel_loop]
fn sparse$n(a: &mut [f64], b: &[f64], starts: &[usize]) {
    for row in 0..a.len() {
        let mut sum = $n.0;
        #[acc::for_loop(vector, reduction(+: sum))]
        for k in starts[row]..starts[row + 1] { sum += b[starts[k]]; }
        a[row] = sum;
    }
}
END
    done
    echo 'fn main() {'
    echo 'let n = 8 * std::env::args().count();'
    echo 'let (a, b, starts) = (&mut vec![1.0; n * n], &vec![2.0; n * n], &vec![0; n * n + 1]);'
    for n in $(seq 10); do
        echo "stream$n(a, b); sparse$n(a, b, starts);"
        echo "println!(\"{} {} {}\", sum$n(a, b), stencil$n(a, b, n), search$n(a));"
    done
    echo '}'
}

program | grep -v '#\[acc::' >$source
cargo build --quiet --example build_cost "$@"
for directives in without with; do
    if [ $directives = with ]; then program >$source; else touch $source; fi
    rm -rf target/*/incremental/build_cost-*
    TIMEFORMAT="$directives directives: %U s user, %S s system"
    time cargo build --quiet --example build_cost "$@"
done
