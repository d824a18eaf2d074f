//! cuRAND's calls for the host, with which many programs fill their matrices. The numbers have the
//! right distribution and follow from the seed, but they are not those that a card would draw.

use std::f64::consts::TAU;

use diagnostic::Verdict;
use fastrand::Rng;

use super::Gpu;
use super::table::{Address, Handle, In, Needs, Out, Table, always, stream_of};
use crate::errors::{Failure, Result};
use crate::host::Host;
use crate::work::{Store, Work};

const NOT_INITIALIZED: u32 = 101;
const TYPE_ERROR: u32 = 103;
const LENGTH_NOT_MULTIPLE: u32 = 105;
/// Numbers of a `curandRngType_t`.
const PSEUDORANDOM_KINDS: [u32; 6] = [100, 101, 121, 141, 142, 161];
const QUASIRANDOM_KINDS: [u32; 5] = [200, 201, 202, 203, 204];
/// That of `shim/include/curand.h`.
const VERSION: i32 = 10_400;

/// What a handle stands for.
#[derive(Clone, Default)]
pub(super) struct Generator {
    is_on_the_host: bool,
    stream: Handle,
    seed: u64,
    /// The place in the sequence. A new seed does not change it.
    offset: u64,
}

pub(super) fn add_calls(table: &mut Table) {
    table.add("curandCreateGenerator curandCreateGeneratorHost", create);
    table.add("curandSetStream", |gpu: &mut Gpu, host: &mut Host, handle, stream| {
        generator(gpu, host, handle).map(|it| it.stream = stream)
    });
    table.add(
        "curandSetPseudoRandomGeneratorSeed",
        |gpu: &mut Gpu, host: &mut Host, handle, seed| {
            generator(gpu, host, handle).map(|it| it.seed = seed)
        },
    );
    table.add("curandSetGeneratorOffset", |gpu: &mut Gpu, host: &mut Host, handle, offset| {
        generator(gpu, host, handle).map(|it| it.offset = offset)
    });
    table.add(
        "curandSetGeneratorOrdering curandGenerateSeeds",
        |gpu: &mut Gpu, host: &mut Host, handle| generator(gpu, host, handle).map(drop),
    );
    table.add("curandGenerate", |gpu: &mut Gpu, host: &mut Host, array| {
        generate(gpu, host, array, |source| source.u32(..).to_le_bytes())
    });
    table.add("curandGenerateUniform", |gpu: &mut Gpu, host: &mut Host, array| {
        generate(gpu, host, array, |source| (uniform(source) as f32).to_le_bytes())
    });
    table.add("curandGenerateUniformDouble", |gpu: &mut Gpu, host: &mut Host, array| {
        generate(gpu, host, array, |source| uniform(source).to_le_bytes())
    });
    table.add(
        "curandGenerateNormal curandGenerateNormalDouble
         curandGenerateLogNormal curandGenerateLogNormalDouble",
        generate_normal,
    );

    table.needs = Needs::Nothing;
    table.add("curandGetVersion", always::<VERSION>);
    table.add("curandDestroyGenerator", |gpu: &mut Gpu, _: &mut Host, handle: Handle| {
        gpu.generators.remove(&handle).map(drop).ok_or(Failure::ReturnsStatus(NOT_INITIALIZED))
    });
}

/// The array is not filled, so this is as much a fault as a launch that is refused.
fn refuse(host: &mut Host, status: u32, why: &str, help: &str) -> Failure {
    let message = format!("`{}` does nothing: {why}. It returns {status}", host.origin.name);
    host.fault(Verdict::InvalidLaunch, message, help);
    Failure::ReturnsStatus(status)
}

fn generator<'a>(gpu: &'a mut Gpu, host: &mut Host, handle: Handle) -> Result<&'a mut Generator> {
    let why = "its generator was never made, or was destroyed";
    let missing = || refuse(host, NOT_INITIALIZED, why, "call `curandCreateGenerator` first");
    gpu.generators.get_mut(&handle).ok_or_else(missing)
}

fn create(gpu: &mut Gpu, host: &mut Host, out: Out<Handle>, kind: u32) -> Result {
    if QUASIRANDOM_KINDS.contains(&kind) {
        return Err(host.unsupported("a quasirandom generator of cuRAND"));
    }
    if !PSEUDORANDOM_KINDS.contains(&kind) {
        let why = format!("{kind} is no kind of generator");
        return Err(refuse(host, TYPE_ERROR, &why, "ask for `CURAND_RNG_PSEUDO_DEFAULT`"));
    }
    let (handle, is_on_the_host) = (gpu.queue.new_handle(), host.origin.name.ends_with("Host"));
    gpu.generators.insert(handle, Generator { is_on_the_host, ..Generator::default() });
    out.set(host, handle)
}

/// Above 0, and up to 1.
fn uniform(source: &mut Rng) -> f64 {
    1.0 - source.f64()
}

/// `shape` has the mean and the standard deviation.
fn generate_normal(
    gpu: &mut Gpu,
    host: &mut Host,
    array @ (_, _, count): (Handle, Address, u64),
    shape: In<[f64; 2]>,
) -> Result {
    if !count.is_multiple_of(2) {
        let why = format!("it draws its numbers in pairs, and {count} is odd");
        return Err(refuse(host, LENGTH_NOT_MULTIPLE, &why, "make the array one longer"));
    }
    let ([mean, deviation], name) = (shape.get(host)?, host.origin.name.clone());
    let draw = |source: &mut Rng| {
        // The method of Box and Muller.
        let (radius, angle) = ((-2.0 * uniform(source).ln()).sqrt(), TAU * uniform(source));
        let normal = mean + deviation * radius * angle.cos();
        if name.contains("Log") { normal.exp() } else { normal }
    };
    if name.ends_with("Double") {
        generate(gpu, host, array, |source| draw(source).to_le_bytes())
    } else {
        generate(gpu, host, array, |source| (draw(source) as f32).to_le_bytes())
    }
}

fn generate<const BYTES: usize>(
    gpu: &mut Gpu,
    host: &mut Host,
    (handle, address, count): (Handle, Address, u64),
    draw: impl Fn(&mut Rng) -> [u8; BYTES],
) -> Result {
    let Generator { is_on_the_host, stream, seed, offset } = *generator(gpu, host, handle)?;
    if count == 0 {
        return Ok(());
    }
    let len = count.saturating_mul(BYTES as u64);
    Store::check(host, gpu.memory(), address, len, is_on_the_host)?;

    // A number depends only on the seed and on its place in the sequence, as cuRAND promises.
    let start = Rng::with_seed(seed).u64(..).wrapping_add(offset);
    let source_at = |index| Rng::with_seed(start.wrapping_add(index)).fork();
    let bytes: Vec<u8> = (0..count).flat_map(|index| draw(&mut source_at(index))).collect();
    generator(gpu, host, handle)?.offset = offset.wrapping_add(count);
    host.log().used_random_numbers = true;
    if is_on_the_host {
        return host.program.write(address, &bytes[..]);
    }
    let store = Store { address, bytes: bytes.into() };
    gpu.queue.submit(host, stream_of(host, stream), Work::Store(store))
}
