//! The few vector instructions that the shuffles need, and their choice at run time.

/// The bytes in a lane. Interleaving works on each lane of a vector by itself.
pub(super) const LANE: usize = 16;

/// An instruction set. Holding a value of the type proves that the processor has it.
pub(super) trait Instructions: Copy {
    type Vector: Copy;
    /// An array of bytes as long as a vector.
    type Bytes: bytemuck::Pod;
    const WIDTH: usize = size_of::<Self::Bytes>();

    fn zero(self) -> Self::Vector;
    fn load(self, bytes: &[u8]) -> Self::Vector;
    fn store(self, vector: Self::Vector, bytes: &mut [u8]);
    /// Loads lanes that start `stride` bytes apart.
    fn load_lanes(self, bytes: &[u8], _stride: usize) -> Self::Vector {
        self.load(bytes)
    }
    /// Stores lanes `stride` bytes apart.
    fn store_lanes(self, vector: Self::Vector, bytes: &mut [u8], _stride: usize) {
        self.store(vector, bytes);
    }
    /// Alternates the bytes of the lower halves of each lane, and those of the upper halves.
    fn interleave(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];
    /// In every byte, exchanges the bits `mask << SHIFT` of `a` with the bits `mask` of `b`.
    fn exchange_bits<const SHIFT: i32>(self, a: Self::Vector, b: Self::Vector, mask: u8) -> [Self::Vector; 2];

    /// Cuts `bytes` into `N` rows, and has `transform` make the next `N * WIDTH` bytes of `output` from each column
    /// of vectors, lane by lane. Gives how much of each row that covers.
    #[inline(always)]
    fn join_rows<const N: usize>(
        self,
        bytes: &[u8],
        output: &mut [u8],
        transform: impl Fn([Self::Vector; N]) -> [Self::Vector; N],
    ) -> usize {
        let row_length = bytes.len() / N;
        self.join_each(std::array::from_fn(|index| &bytes[index * row_length..][..row_length]), output, transform)
    }

    /// The same for rows of one length that lie anywhere.
    #[inline(always)]
    fn join_each<const N: usize>(
        self,
        bytes: [&[u8]; N],
        output: &mut [u8],
        transform: impl Fn([Self::Vector; N]) -> [Self::Vector; N],
    ) -> usize {
        let columns = bytes[0].len() / Self::WIDTH;
        // Rows that plainly share one length need no bounds checks in the loop.
        let mut rows: [&[Self::Bytes]; N] = [&[]; N];
        for (row, bytes) in rows.iter_mut().zip(bytes) {
            *row = &bytemuck::cast_slice(&bytes[..columns * Self::WIDTH])[..columns];
        }
        for (column, group) in (0..columns).zip(output.chunks_exact_mut(N * Self::WIDTH)) {
            let mut vectors = [self.zero(); N];
            for (vector, row) in vectors.iter_mut().zip(&rows) {
                *vector = self.load(bytemuck::bytes_of(&row[column]));
            }
            for (index, vector) in transform(vectors).into_iter().enumerate() {
                self.store_lanes(vector, &mut group[index * LANE..], N * LANE);
            }
        }
        columns * Self::WIDTH
    }

    /// Interleaves the first half of the vectors with the second. Seen as the bits of a byte's position among all
    /// the vectors, that is a rotation to the left by one, so repeating it transposes.
    #[inline(always)]
    fn riffle<const N: usize>(self, vectors: [Self::Vector; N]) -> [Self::Vector; N] {
        let mut result = vectors;
        for pair in 0..N / 2 {
            [result[2 * pair], result[2 * pair + 1]] = self.interleave(vectors[pair], vectors[pair + N / 2]);
        }
        result
    }

    /// Makes elements of `N` bytes from `N` planes, lane by lane.
    #[inline(always)]
    fn transpose<const N: usize>(self, mut vectors: [Self::Vector; N]) -> [Self::Vector; N] {
        for _ in 0..N.ilog2() {
            vectors = self.riffle(vectors);
        }
        vectors
    }
}

/// Work that handles a prefix of its data with vectors, and gives the length of that prefix.
/// `run` must be `#[inline(always)]`, so that it is compiled for the chosen instructions.
pub(super) trait Kernel {
    fn run<I: Instructions>(self, instructions: I) -> usize;
}

/// How wide the vectors may be. Only tests ask for less than the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Scalar,
    /// What every processor of the architecture has.
    #[cfg(test)]
    Baseline,
    Best,
}

pub(super) fn run(level: Level, kernel: impl Kernel) -> usize {
    if level == Level::Scalar { 0 } else { architecture::run(level, kernel) }
}

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod architecture {
    use std::arch::x86_64::*;

    use super::{Instructions, Kernel, LANE, Level};

    pub(super) fn run(level: Level, kernel: impl Kernel) -> usize {
        #[target_feature(enable = "avx2")]
        fn run_avx2(kernel: impl Kernel) -> usize {
            kernel.run(Avx2)
        }
        if level == Level::Best && is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has AVX2.
            unsafe { run_avx2(kernel) }
        } else {
            kernel.run(Sse2)
        }
    }

    #[derive(Clone, Copy)]
    struct Sse2;

    impl Instructions for Sse2 {
        type Vector = __m128i;
        type Bytes = [u8; LANE];

        #[inline(always)]
        fn zero(self) -> __m128i {
            bytemuck::Zeroable::zeroed()
        }

        #[inline(always)]
        fn load(self, bytes: &[u8]) -> __m128i {
            bytemuck::pod_read_unaligned(&bytes[..LANE])
        }

        #[inline(always)]
        fn store(self, vector: __m128i, bytes: &mut [u8]) {
            bytes[..LANE].copy_from_slice(bytemuck::bytes_of(&vector));
        }

        #[inline(always)]
        fn interleave(self, a: __m128i, b: __m128i) -> [__m128i; 2] {
            // SAFETY: this module is compiled only for targets with SSE2.
            unsafe { [_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)] }
        }

        #[inline(always)]
        fn exchange_bits<const SHIFT: i32>(self, a: __m128i, b: __m128i, mask: u8) -> [__m128i; 2] {
            // SAFETY: this module is compiled only for targets with SSE2.
            unsafe {
                let differing = _mm_and_si128(_mm_xor_si128(_mm_srli_epi16::<SHIFT>(a), b), _mm_set1_epi8(mask as i8));
                [_mm_xor_si128(a, _mm_slli_epi16::<SHIFT>(differing)), _mm_xor_si128(b, differing)]
            }
        }
    }

    /// Made only in `run_avx2`.
    #[derive(Clone, Copy)]
    struct Avx2;

    impl Instructions for Avx2 {
        type Vector = __m256i;
        type Bytes = [u8; 2 * LANE];

        #[inline(always)]
        fn zero(self) -> __m256i {
            bytemuck::Zeroable::zeroed()
        }

        #[inline(always)]
        fn load(self, bytes: &[u8]) -> __m256i {
            bytemuck::pod_read_unaligned(&bytes[..Self::WIDTH])
        }

        #[inline(always)]
        fn store(self, vector: __m256i, bytes: &mut [u8]) {
            bytes[..Self::WIDTH].copy_from_slice(bytemuck::bytes_of(&vector));
        }

        #[inline(always)]
        fn load_lanes(self, bytes: &[u8], stride: usize) -> __m256i {
            // SAFETY: `self` proves AVX2.
            unsafe { _mm256_set_m128i(Sse2.load(&bytes[stride..]), Sse2.load(bytes)) }
        }

        #[inline(always)]
        fn store_lanes(self, vector: __m256i, bytes: &mut [u8], stride: usize) {
            let [low, high]: [__m128i; 2] = bytemuck::cast(vector);
            Sse2.store(low, bytes);
            Sse2.store(high, &mut bytes[stride..]);
        }

        #[inline(always)]
        fn interleave(self, a: __m256i, b: __m256i) -> [__m256i; 2] {
            // SAFETY: `self` proves AVX2.
            unsafe { [_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)] }
        }

        #[inline(always)]
        fn exchange_bits<const SHIFT: i32>(self, a: __m256i, b: __m256i, mask: u8) -> [__m256i; 2] {
            // SAFETY: `self` proves AVX2.
            unsafe {
                let mask = _mm256_set1_epi8(mask as i8);
                let differing = _mm256_and_si256(_mm256_xor_si256(_mm256_srli_epi16::<SHIFT>(a), b), mask);
                [_mm256_xor_si256(a, _mm256_slli_epi16::<SHIFT>(differing)), _mm256_xor_si256(b, differing)]
            }
        }
    }
}

#[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
mod architecture {
    use std::arch::aarch64::*;

    use super::{Instructions, Kernel, LANE, Level};

    pub(super) fn run(_: Level, kernel: impl Kernel) -> usize {
        kernel.run(Neon)
    }

    #[derive(Clone, Copy)]
    struct Neon;

    impl Instructions for Neon {
        type Vector = uint8x16_t;
        type Bytes = [u8; LANE];

        #[inline(always)]
        fn zero(self) -> uint8x16_t {
            self.load(&[0; LANE])
        }

        #[inline(always)]
        fn load(self, bytes: &[u8]) -> uint8x16_t {
            // SAFETY: this module is compiled only for targets with NEON, and the slice is as long as the vector.
            unsafe { vld1q_u8(bytes[..LANE].as_ptr()) }
        }

        #[inline(always)]
        fn store(self, vector: uint8x16_t, bytes: &mut [u8]) {
            // SAFETY: this module is compiled only for targets with NEON, and the slice is as long as the vector.
            unsafe { vst1q_u8(bytes[..LANE].as_mut_ptr(), vector) }
        }

        #[inline(always)]
        fn interleave(self, a: uint8x16_t, b: uint8x16_t) -> [uint8x16_t; 2] {
            // SAFETY: this module is compiled only for targets with NEON.
            unsafe { [vzip1q_u8(a, b), vzip2q_u8(a, b)] }
        }

        #[inline(always)]
        fn exchange_bits<const SHIFT: i32>(self, a: uint8x16_t, b: uint8x16_t, mask: u8) -> [uint8x16_t; 2] {
            // SAFETY: this module is compiled only for targets with NEON.
            unsafe {
                [
                    vbslq_u8(vdupq_n_u8(mask << SHIFT), vshlq_n_u8::<SHIFT>(b), a),
                    vbslq_u8(vdupq_n_u8(mask), vshrq_n_u8::<SHIFT>(a), b),
                ]
            }
        }
    }
}

#[cfg(not(any(
    all(target_arch = "x86_64", target_feature = "sse2"),
    all(target_arch = "aarch64", target_feature = "neon", target_endian = "little")
)))]
mod architecture {
    pub(super) fn run(_: super::Level, _: impl super::Kernel) -> usize {
        0
    }
}
