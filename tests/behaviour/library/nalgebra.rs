//! The operators and methods of nalgebra.

use super::{alike, nearly_alike, samples};
use nalgebra::{
    DMatrix, DVector, Matrix2, Matrix2x3, Matrix3, Matrix4, Point2, Point3, Quaternion, Rotation2,
    Rotation3, SMatrix, SVector, Unit, UnitQuaternion, Vector2, Vector3, Vector4, Vector5,
};
use num_traits::Zero;

agrees! { vectors, alike,
    for all in (samples::<11>(40)) {
        let [x, y, z, u, v, w, k, ..] = all;
        let (a, b) = (Vector3::new(x, y, z), Vector3::from([u, v, w]));
        let (four, long) = (a.push(k), SVector::<f64, 11>::from_column_slice(&all));
        let (mut changed, mut unit, mut filled) = (a, b, a);
        changed[(k > 0.0) as usize] += b.z;
        changed.z *= a[(2, 0)];
        changed -= b;
        changed.scale_mut(k);
        filled.fill(k);
        filled.iter_mut().zip(b.iter()).for_each(|(x, y)| *x += y);
        filled.component_mul_assign(&b);
        let (mut bent, mut short) = (a, b);
        bent.apply(|x| *x += k);
        bent.zip_apply(&b, |x, y| *x *= y);
        bent.add_scalar_mut(k);
        bent.component_div_assign(&b);
        bent.neg_mut();
        bent.unscale_mut(k);
        bent.set_magnitude(k);
        short.try_set_magnitude(k, 2.0);
        bent.x += short.try_normalize_mut(1.0).unwrap_or(a.xz().perp(&b.yz()) + a.yx().x);
        bent.y += (a.iamax() * 10 + a.iamin()) as f64;
        filled.as_mut_slice()[1] = a.as_slice()[2];
        [
            bent, short, changed, filled, a + b, -a - &b, k * a, a / k, a.scale(k).unscale(u), a.cross(&b), a.abs(),
            Vector3::new(a.dot(&b), four.dot(&Vector4::new(u, v, w, x)), long.dot(&long.add_scalar(k))),
            Vector3::new(a.norm(), a.magnitude(), a.norm_squared() - four.magnitude_squared()),
            Vector3::new(a.sum(), a.product(), a.mean()), Vector3::new(a.max(), a.min(), a.amax() - a.amin()),
            Vector3::new(a.xy().perp(&Vector2::new(u, v)), a.metric_distance(&b), unit.normalize_mut()), unit,
            a.normalize(), a.try_normalize(2.0).unwrap_or(b), a.cap_magnitude(2.0), a.lerp(&b, k), four.xyz(),
            a.component_mul(&b), a.component_div(&b), a.inf(&b), a.sup(&b), a.map(|x| x * k),
            Vector3::new(a.fold(1.0, |s, x| s * 0.5 + x), (a.imax() * 10 + a.imin()) as f64, a.is_zero() as u8 as f64),
            Vector3::from_iterator(all.iter().map(|x| x * k)), long.fixed_rows::<3>((k > 0.0) as usize) + a,
            Unit::<Vector3<f64>>::try_new(a, 2.0).map_or(b, |unit| unit.into_inner()),
            a.zip_map(&b, |x, y| x - y * k), a.cast::<f32>().cast(), [a, b].iter().sum(),
            Vector3::x() + Vector3::y() * k - Vector3::z() + Vector3::zeros(), Vector3::repeat((a == b) as u8 as f64),
            Vector3::from_element(Vector5::new(x, y, z, u, v).norm()), Vector3::from_fn(|i, _| all[2 * i]),
        ]
    }
}

agrees! { matrices, alike,
    for all in (samples::<9>(40)) {
        let [a, b, c, d, e, f, g, h, i] = all;
        let (m, v) = (Matrix3::new(a, b, c, d, e, f, g, h, i), Vector3::new(i, a, e));
        let (small, wide) = (Matrix2::new(a, b, c, d), Matrix2x3::new(a, b, c, d, e, f));
        let four = Matrix4::new(a, b, c, d, e, f, g, h, i, b, a, d, c, f, h, e);
        let large = SMatrix::<f64, 6, 6>::from_fn(|i, j| all[(i + 2 * j) % 9]);
        let (mut changed, mut copy, at) = (m, Matrix3::identity(), (a > 0.0) as usize);
        changed.set_column(at, &v);
        changed.set_row(2, &v.transpose());
        changed[(at, 1)] += m[7];
        changed.m32 *= m.m13;
        changed *= m;
        copy.copy_from(&changed);
        let diagonal = |x: f64, y: f64, z: f64| Matrix3::from_diagonal(&Vector3::new(x, y, z));
        [
            copy, m * m.transpose(), m.tr_mul(&m), v * v.transpose(), wide.transpose() * wide,
            m.try_inverse().unwrap_or(Matrix3::from_diagonal_element(2.0)), Matrix3::from_row_slice(&all),
            wide.transpose() * small.try_inverse().unwrap_or(small) * wide, [m, m].into_iter().product(),
            diagonal(m.determinant(), small.determinant(), m.trace()), diagonal(m.norm(), m.dot(&changed), (four * four).m42),
            diagonal((large * large)[(4, 5)], large.sum(), (wide.nrows() * 100 + wide.ncols() * 10 + wide.len() + wide.shape().0) as f64),
            four.try_inverse().unwrap_or(four).fixed_view::<3, 3>(at, 1).into_owned(),
            diagonal(four.determinant(), large.determinant(), four.transform_point(&v.into()).y + four.transform_vector(&v).z),
            Matrix3::from_columns(&[m * v, m.column(at).into_owned(), m.diagonal()]),
            Matrix3::from_rows(&[m.row(at).clone_owned(), m.row(2) * m, m.row(0) * m.row(1).dot(&m.row(2))]),
        ]
    }
}

agrees! { geometry, alike,
    for all in (samples::<8>(40)) {
        let [x, y, z, w, a, b, c, k] = all;
        let (p, q, v) = (Point3::new(x, y, z), Point3::from([a, b, c]), Vector3::new(w, k, a));
        let (r, s) = (Quaternion::new(w, x, y, z), Quaternion::from_parts(k, q.coords));
        let (turn, axis) = (UnitQuaternion::from_quaternion(r), Unit::new_normalize(v));
        let (rotation, mut moved) = (turn.to_rotation_matrix(), p);
        moved += v;
        moved.y -= q[2];
        let of_point = |p: Point3<f64>| p.to_homogeneous();
        [
            of_point(moved), (p - q).push(nalgebra::distance(&p, &q)), of_point(-(k * p) / w - v), of_point(p.lerp(&q, k)),
            of_point(nalgebra::center(&p.inf(&q), &p.sup(&Point3::origin()))), of_point(p.map(|x| x * k).cast()),
            Vector4::repeat(nalgebra::distance_squared(&p.xy(), &Point2::new(a, b))), (r * s).coords,
            (-r + k * s - r.conjugate() / k).normalize().coords, Vector4::new(r.i, r.w, r.scalar(), r.dot(&s)),
            (Quaternion::from_imag(r.imag() + s.vector()) * Quaternion::identity()).coords,
            (turn * v).push(turn.k), of_point(turn * p), (turn * turn.inverse()).into_inner().coords,
            turn.transform_vector(&v).push(turn.quaternion().norm()), of_point(turn.transform_point(&p)),
            turn.inverse_transform_vector(&v).push(0.0), of_point(turn.inverse_transform_point(&p)),
            Vector4::repeat((turn == UnitQuaternion::new_unchecked(-turn.into_inner())) as u8 as f64),
            (rotation * v).push(rotation.matrix().m23), of_point(rotation.inverse() * rotation * p),
            (Rotation3::from_matrix_unchecked(Matrix3::identity() * k) * v).push(rotation[(0, 1)]),
            (axis.as_ref() * axis.x).push(v.dot(&axis)), axis.cross(&Vector3::<f64>::x_axis()).push((-axis).y),
            (Vector3::<f64>::y_axis().into_inner() * k + Vector3::<f64>::z_axis().into_inner()).push(0.0),
        ]
    }
}

agrees! { transcendental_methods, nearly_alike,
    for all in (samples::<4>(20)) {
        let [x, y, z, k] = all;
        let (v, turn) = (Vector3::new(x, y, z), UnitQuaternion::from_euler_angles(x, y, z));
        [
            UnitQuaternion::from_scaled_axis(v * k) * Vector3::x(),
            Rotation3::from_axis_angle(&Unit::new_normalize(v.add_scalar(0.1)), k) * v,
            turn * v, UnitQuaternion::from_axis_angle(&Vector3::<f64>::y_axis(), k) * v,
            (Rotation2::new(k) * v.xy()).push(turn.angle() + v.angle(&Vector3::x())),
        ]
    }
}

#[acc::routine]
fn measures(a: &DMatrix<f64>, x: &DVector<f64>, k: usize) -> [f64; 10] {
    let (row, column) = (a.row(k), a.column(k));
    let mut own = (column - x).into_owned();
    own += column;
    own /= 3.0;
    own[(k, 0)] = a[k * 3] + a[(k, 2)] * x.as_slice()[k];
    [
        column.dot(x),
        row.dot(&a.row(0)) + row.transpose().dot(x),
        column.norm() - row.norm_squared(),
        (-(2.0 * &own / 7.0) + x)
            .component_mul(x)
            .map(|v| v * v)
            .sum(),
        column.metric_distance(x),
        row.mean() + a.max() - column.min(),
        a.iter().fold(0.0, |sum, v| sum * 0.5 + v),
        a.row_iter().map(|row| row[k]).sum(),
        a.column_iter().map(|column| column[k]).sum(),
        (a.nrows() * a.ncols() + x.len() + row.shape().1) as f64,
    ]
}

#[test]
fn dynamic_matrices_are_arrays() {
    #[acc::offload]
    fn compare() {
        let mut a = DMatrix::from_fn(19, 19, |i, j| 1.0 / (1 + i * i + j) as f64);
        let (x, mut y) = (
            DVector::from_fn(19, |i, _| (i as f64).sqrt()),
            DVector::zeros(19),
        );
        let mut got = vec![[0.0; 10]; 19];
        #[acc::parallel_loop]
        for k in 0..19 {
            got[k] = measures(&a, &x, k);
        }
        assert_eq!(
            got,
            (0..19).map(|k| measures(&a, &x, k)).collect::<Vec<_>>()
        );

        let mut want = a.clone();
        #[acc::parallel_loop(collapse(2))]
        for j in 0..a.ncols() {
            for i in 0..a.nrows() {
                a[(i, j)] += x[j];
            }
        }
        #[acc::parallel_loop]
        for (mut column, norm) in a.column_iter_mut().zip(y.iter_mut()) {
            column -= &x;
            *norm = column.normalize_mut();
        }
        #[acc::parallel_loop]
        for (i, mut row) in a.row_iter_mut().enumerate() {
            row.scale_mut(y[i]);
        }
        #[acc::serial]
        {
            a.row_mut(3).fill(1.0);
            a.column_mut(4).copy_from(&x);
        }
        let norms = want.column_iter_mut().enumerate().map(|(j, mut column)| {
            column.add_scalar_mut(x[j]);
            column -= &x;
            column.normalize_mut()
        });
        assert_eq!(y, DVector::from_iterator(19, norms));
        want.row_iter_mut()
            .zip(&y)
            .for_each(|(mut row, &k)| row *= k);
        want.row_mut(3).fill(1.0);
        want.column_mut(4).copy_from(&x);
        assert_eq!(a, want);
    }
    crate::support::launches_without_warning(compare);
}

#[test]
fn a_bad_index_names_the_matrix() {
    #[acc::offload]
    fn mark(table: &mut DMatrix<f32>) {
        #[acc::parallel_loop]
        for i in 0..5 {
            table[(i, 0)] = 1.0;
        }
    }
    let message = crate::support::panic_of(|| mark(&mut DMatrix::zeros(4, 6)));
    assert!(message.contains("`table`"), "{message}");
}

#[test]
fn lists_of_dynamic_vectors_are_short_or_long() {
    #[acc::offload]
    fn compare() {
        let points = Vec::from_iter((0..20).map(|k| DVector::repeat(4, k as f64)));
        let (centres, mut far) = (points[..3].to_vec(), vec![0.0; 20]);
        #[acc::parallel_loop]
        for (far, point) in far.iter_mut().zip(&points) {
            *far = centres.iter().map(|centre| (point - centre).norm()).sum();
        }
        assert_eq!((far[1], far[19]), (4.0, 108.0));
    }
    crate::support::launches_without_warning(compare);
}
