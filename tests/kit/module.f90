! Products through the Fortran module, against matmul. Small integers make every sum exact.
program test_module
    use, intrinsic :: iso_c_binding
    use mm67
    implicit none

    real(c_float), target :: a(0:9, 7), b(12, 9), c(8, 8), bias(5, 1)
    real(c_float) :: expected(8, 8)
    type(mm67_matrix), target :: bias_view
    type(mm67_options) :: options
    type(c_ptr) :: ctx
    integer :: i

    a = reshape([(mod(i, 7) - 3, i = 1, size(a))], shape(a))
    b = reshape([(mod(i, 5) - 2, i = 1, size(b))], shape(b))
    c = 1
    bias(:, 1) = [1, 2, 3, 4, 5]
    if (mm67_context_create(ctx, MM67_DEVICE_AUTO) /= MM67_OK) error stop 'no context'

    ! Strided sections, a transpose and an option; the rest of c stays as it was.
    expected = c
    expected(2:6, 1:7:2) = 2 * matmul(a(0:8:2, 2:4), transpose(b(1:12:3, 3:5))) + 3 &
                           + spread(bias(:, 1), 2, 4)
    bias_view = mm67_view(bias)
    options%bias = c_loc(bias_view)
    if (mm67_gemm(ctx, 2d0, mm67_view(a(0:8:2, 2:4)), mm67_transposed(mm67_view(b(1:12:3, 3:5))), &
                  3d0, mm67_view(c(2:6, 1:7:2)), options) /= MM67_OK) error stop mm67_last_error()
    if (any(nint(c) /= nint(expected))) error stop 'wrong product'

    if (mm67_gemm(ctx, 1d0, mm67_view(a), mm67_view(b), 0d0, mm67_view(c)) /= MM67_ERROR_ARGUMENT) &
        error stop 'mismatched shapes were taken'
    if (index(mm67_last_error(), 'b.rows is 12') == 0) error stop mm67_last_error()
    call mm67_context_destroy(ctx)

    print '(a, 3(1x, i0))', mm67_version(), c_sizeof(bias_view), c_sizeof(options), options%size
end program test_module
