//! glam's vectors, quaternions and matrices. Those of all element types share one name.

use super::Foreign;
use crate::cpu::{Project, ProjectMut, Strided};
use glam::*;

/// Whether glam's SIMD types compute as they do with SSE2, which their stand-ins follow.
fn has_sse2_order() -> bool {
    cfg!(target_arch = "x86_64") && Vec4::new(1e8, 1.0, -1e8, 1.0).dot(Vec4::ONE) == 2.0
}

macro_rules! concrete {
    ($($type:ty => $name:literal $fields:tt: $part:ty, if $known:expr;)*) => {$(
        records!([] $type => $name $fields: $part, if $known;);
        impl Foreign for $type {}
    )*};
}

macro_rules! indexed {
    ($element:ty: $($type:ty, $len:literal);*) => {$(
        impl Strided for $type {}
        impl ProjectMut<usize> for $type {}

        impl Project<usize> for $type {
            type Output = $element;

            #[inline(always)]
            unsafe fn project(this: *mut Self, index: usize, _: bool, name: &str) -> *mut $element {
                // SAFETY: the vector starts with its elements, and the index is checked.
                unsafe { <[$element; $len]>::project(this.cast(), index, true, name) }
            }
        }
    )*};
}

macro_rules! vectors {
    ($($element:ty: $two:ty, $three:ty, $four:ty, if $known:expr;)*) => {$(
        concrete! {
            $two => "glam::Vec2" ["x", "y"]: $element, if true;
            $three => "glam::Vec3" ["x", "y", "z"]: $element, if true;
            $four => "glam::Vec4" ["x", "y", "z", "w"]: $element, if $known;
        }
        indexed!($element: $two, 2; $three, 3; $four, 4);
    )*};
}

vectors! {
    f32: Vec2, Vec3, Vec4, if has_sse2_order();
    f64: DVec2, DVec3, DVec4, if true;
    i8: I8Vec2, I8Vec3, I8Vec4, if true;
    u8: U8Vec2, U8Vec3, U8Vec4, if true;
    i16: I16Vec2, I16Vec3, I16Vec4, if true;
    u16: U16Vec2, U16Vec3, U16Vec4, if true;
    i32: IVec2, IVec3, IVec4, if true;
    u32: UVec2, UVec3, UVec4, if true;
    i64: I64Vec2, I64Vec3, I64Vec4, if true;
    u64: U64Vec2, U64Vec3, U64Vec4, if true;
    isize: ISizeVec2, ISizeVec3, ISizeVec4, if true;
    usize: USizeVec2, USizeVec3, USizeVec4, if true;
    bool: BVec2, BVec3, BVec4, if true;
}

indexed!(f32: Vec3A, 3);

concrete! {
    Vec3A => "glam::Vec3A" ["x", "y", "z"]: f32, if has_sse2_order();
    Quat => "glam::Quat" ["x", "y", "z", "w"]: f32, if has_sse2_order();
    DQuat => "glam::Quat" ["x", "y", "z", "w"]: f64, if true;
    Mat2 => "glam::Mat2" ["x_axis", "y_axis"]: Vec2, if has_sse2_order();
    DMat2 => "glam::Mat2" ["x_axis", "y_axis"]: DVec2, if true;
    Mat3 => "glam::Mat3" ["x_axis", "y_axis", "z_axis"]: Vec3, if true;
    DMat3 => "glam::Mat3" ["x_axis", "y_axis", "z_axis"]: DVec3, if true;
    Mat3A => "glam::Mat3" ["x_axis", "y_axis", "z_axis"]: Vec3A, if has_sse2_order();
    Mat4 => "glam::Mat4" ["x_axis", "y_axis", "z_axis", "w_axis"]: Vec4, if has_sse2_order();
    DMat4 => "glam::Mat4" ["x_axis", "y_axis", "z_axis", "w_axis"]: DVec4, if true;
}

// The masks of the SIMD types hide their fields, so they exist only inside a kernel.
impl Foreign for BVec3A {}
impl Foreign for BVec4A {}
