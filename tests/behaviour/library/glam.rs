//! The operators and methods of glam, on one type for each way in which it computes.

use super::{alike, nearly_alike, samples};
use glam::*;

macro_rules! float_vectors {
    ($($name:ident: $vector:ident, $float:ty;)*) => {$(
        agrees! { $name, alike,
            for all in (samples::<13>(40)) {
                let all = all.map(|x| x as $float);
                let [a, b, c] = [0, 4, 8].map(|start| $vector::from_slice(&all[start..]));
                let (k, number) = (all[12], |x: $float| $vector::splat(x));
                let flag = |holds: bool| number(holds as u8 as $float);
                [
                    a + b, a - k, k * a, a * b, k / a, a / b, a % b, -a, number(a.dot(b)), a.normalize(),
                    number(a.length()), number(a.element_sum()), number(a.element_product()),
                    number(a.min_element()), number(a.max_element()), a.min(b), a.clamp(b, b + 1.0),
                    a.floor(), a.ceil(), a.trunc(), a.round(), a.fract(), a.fract_gl(), a.signum(),
                    a.normalize_or_zero(), a.mul_add(b, c), $vector::select(a.cmplt(b), a, c),
                    flag(a.cmpge(b).any()), flag(a == b), [a, b, c].iter().sum(),
                ]
            }
        }
    )*};
}

float_vectors! {
    scalar_vectors: DVec4, f64;
    three_lanes: Vec3A, f32;
    four_lanes: Vec4, f32;
}

agrees! { spatial_vectors, alike,
    for all in (samples::<7>(40)) {
        let [x, y, z, u, v, w, k] = all.map(|x| x as f32);
        let (a, b, number) = (Vec3::new(x, y, z), glam::vec3(u, v, w), |x: f32| Vec3::splat(x));
        let flags = |a: bool, b: bool, c: bool| Vec3::from(BVec3::new(a, b, c));
        let (mut changed, mut slice) = (a, [0.0; 4]);
        changed[(k > 0.0) as usize] += b.z;
        changed.z *= a[2];
        changed -= b;
        a.write_to_slice(&mut slice[1..]);
        [
            changed, Vec3::from_array([slice[3], slice[1], slice[0]]), a.cross(b), a.abs(), a.max(b),
            a.to_vec3a().cross(b.into()).to_vec3(), a.recip(), a.sqrt(), a.saturate(), a.copysign(b),
            Vec3::new(a.length_squared(), a.length_recip(), a.distance(b)), number(a.distance_squared(b)),
            a.try_normalize().unwrap_or(b), a.normalize_or(b), a.project_onto(b), a.reject_from(b),
            a.project_onto_normalized(b), a.reject_from_normalized(b), a.lerp(b, k), a.midpoint(b),
            a.move_towards(b, k), a.clamp_length(1.0, 3.0), a.clamp_length_max(2.0), a.clamp_length_min(3.0),
            a.reflect(b), a.refract(b, k), number(a.angle_between(b)), a.any_orthonormal_pair().0,
            a.any_orthonormal_pair().1, a.div_euclid(b), a.rem_euclid(b), a.map(|x| x * k),
            flags(a.is_finite(), (a / b).is_nan(), a.normalize().is_normalized()), a.cmpeq(b).into(),
            flags(a.cmpne(b).all(), a.abs_diff_eq(b, 3.0), (a.cmple(b) & !a.cmpgt(-b)).any()),
            a.with_x(k).with_y(u), a.with_z(k), a.yzx(), a.zxy(), a.xzy(), a.yxz(), a.extend(k).zw().extend(u),
            a.normalize_and_length().0, a.step(b), a.dot_into_vec(b), a.any_orthonormal_vector(),
            a.zyx(), a.to_array().into(),
            a.extend(k).with_w(u).truncate(), a.extend(k).xyz(), a.truncate().extend(k), (a.xy(), k).into(),
            a.yx().perp().extend(a.xz().perp_dot(b.yz())), a.xy().rotate(b.xy()).extend(a.xy().angle_to(b.xy())),
            [a, b].into_iter().product(),
        ]
    }
}

agrees! { integer_vectors, alike,
    for all in (samples::<3>(20)) {
        let real = DVec3::from(all) * 9.0;
        let (a, b) = (real.as_ivec3(), glam::ivec3(5, -3, 2));
        let (flat, wide) = (real.xy(), real.extend(1.0));
        [
            a + b, a * 3, a / b, a % b, a.rem_euclid(b), a << 2, a >> 1, a & b, a | 8, a ^ b, !a,
            a.wrapping_add(IVec3::MAX).wrapping_mul(b).saturating_sub(a), a.abs(),
            IVec3::splat(a.manhattan_distance(b) as i32 + a.dot(b)), real.as_vec3().as_uvec3().as_ivec3(),
            real.as_vec3a().as_dvec3().as_i64vec3().as_usizevec3().as_ivec3(),
            flat.as_vec2().as_dvec2().as_uvec2().as_i64vec2().as_usizevec2().as_ivec2().extend(0),
            wide.as_vec4().as_dvec4().as_uvec4().as_ivec4().xyz(),
            (glam::vec2(1.0, 2.0).as_dvec2() + glam::dvec2(3.0, 4.0)).as_ivec2().extend(glam::ivec2(5, 6).y),
            (glam::vec3a(1.0, 2.0, 3.0).as_dvec3() + glam::dvec3(4.0, 5.0, 6.0)).as_ivec3(),
            (glam::vec4(1.0, 2.0, 3.0, 4.0).as_dvec4() * glam::dvec4(1.0, 2.0, 3.0, 4.0)).as_ivec4().xyz(),
            (glam::uvec4(1, 2, 3, 4).as_ivec4() * glam::ivec4(1, 2, 3, 4)).xyz(),
            (glam::uvec2(1, 2).extend(3) * glam::uvec3(4, 5, 6)).as_ivec3(),
        ]
    }
}

macro_rules! transforms {
    ($($name:ident: $float:ty, $vector:ident, $quat:ident, $two:ident, $three:ident, $four:ident;)*) => {$(
        agrees! { $name, alike,
            for all in (samples::<16>(40)) {
                let all = all.map(|x| x as $float);
                let m = $four::from_cols_array(&all);
                let (a, b, v, k) = (m.x_axis, m.col(1), m.z_axis.xyz(), all[15]);
                let (p, q) = ($quat::from_vec4(a), $quat::from_array(b.to_array()));
                let (small, mut n) = ($two::from_cols(a.xy(), b.xy()), $three::from_cols(a.xyz(), b.xyz(), v));
                n.col_mut((k > 0.0) as usize).y += 1.0;
                let of_quat = |q: $quat| $vector::from(q);
                [
                    of_quat(p * q), of_quat(p.mul_quat(-q) + p * k - q / k), of_quat(p.normalize().inverse()),
                    of_quat(p.conjugate().lerp(q, k)), (p * v).extend(p.dot(q)), p.mul_vec3(q.xyz()).extend(p.length()),
                    $vector::splat($quat::from_xyzw(k, 1.0, a.x, b.w).length_squared()),
                    m * a, (m * m.transpose()).row(2), m.mul_mat4(&(k * m - m / k)).mul_vec4(b),
                    m.transform_point3(v).extend(0.0), m.transform_vector3(v).extend(0.0), m.project_point3(v).extend(0.0),
                    ($four::from_translation(v) * $four::from_scale(v) + $four::from_quat(p)) * a,
                    $four::from_diagonal(b).mul_scalar(k).w_axis, (n.inverse() * v).extend(n.determinant()),
                    n.mul_mat3(&-$three::from_quat(q)).mul_vec3(v).extend(n.to_cols_array()[5]),
                    m.inverse() * (a + 1.0), m.inverse().z_axis, ($three::from_mat4(m) * v).extend(m.determinant()),
                    $four::from_rotation_translation(q, v) * a,
                    $three::from_cols_array_2d(&n.to_cols_array_2d()).y_axis.extend(0.0),
                    small.inverse().mul_mat2(&small).mul_vec2(v.xy()).extend(small.determinant()).extend(0.0),
                ]
            }
        }
    )*};
}

transforms! {
    simd_transforms: f32, Vec4, Quat, Mat2, Mat3, Mat4;
    scalar_transforms: f64, DVec4, DQuat, DMat2, DMat3, DMat4;
}

agrees! { transcendental_methods, nearly_alike,
    for all in (samples::<4>(20)) {
        let [x, y, z, k] = all.map(|x| x as f32);
        let v = Vec3A::new(x, y, z);
        let turn = Mat4::from_rotation_x(x) * Mat4::from_rotation_y(y) * Mat4::from_rotation_z(z);
        let spin = Quat::from_rotation_x(x) * Quat::from_rotation_y(y) * Quat::from_rotation_z(z);
        let flat = Mat2::from_angle(k) * Vec2::from_angle(x);
        [
            v.exp(), v.abs().ln(), v.sin(), v.cos(), v.abs().powf(k), flat.extend(Vec2::new(x, y).to_angle()).into(),
            turn.transform_point3a(v), turn.transform_vector3a(v), spin.mul_vec3a(v), Mat3A::from_quat(spin) * v,
            spin.slerp(Quat::IDENTITY, k) * v, spin.slerp(spin, k) * v, Mat3::from_axis_angle(v.into(), k) * v,
            Vec3A::splat(DQuat::IDENTITY.slerp(DQuat::from_rotation_x(all[0]), 0.3).x as f32 + spin.angle_between(Quat::IDENTITY)),
            Quat::from_axis_angle(Vec3::Y, k) * v, Quat::from_scaled_axis(v.into()) * Vec3A::X,
        ]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, acc::DeviceType)]
struct Body {
    at: Vec3,
    velocity: Vec3A,
    spin: Quat,
    hit: Option<Vec4>,
}

#[acc::routine]
fn step(body: &mut Body, frame: &Mat3) {
    body.velocity += Vec3A::from(*frame * Vec3::NEG_Y);
    body.at += body.spin * Vec3::from(body.velocity);
    let Vec3 { x, y, .. } = body.at;
    body.velocity.y *= 0.5;
    body.hit = (x > y).then(|| body.at.extend(1.0));
}

#[test]
fn vectors_are_fields_elements_and_sums() {
    #[acc::offload]
    fn compare() {
        let body = |k| Body {
            at: Vec3::new(k as f32, 9.0, 0.0),
            ..Body::default()
        };
        let mut bodies: Vec<_> = (0..20).map(body).collect();
        let (mut want, frame) = (bodies.clone(), Mat3::IDENTITY * 2.0);
        let (mut total, mut cells) = (Vec3::ZERO, [IVec2::ZERO; 2]);
        #[acc::parallel_loop(reduction(+: total))]
        for (k, body) in bodies.iter_mut().enumerate() {
            step(body, &frame);
            total += body.at;
            #[acc::atomic]
            {
                cells[k % 2] += IVec2::X;
            }
        }
        want.iter_mut().for_each(|body| step(body, &frame));
        assert_eq!(
            (bodies, total, cells),
            (want, Vec3::new(190.0, 140.0, 0.0), [10 * IVec2::X; 2])
        );
    }
    crate::support::launches_without_warning(compare);
}
