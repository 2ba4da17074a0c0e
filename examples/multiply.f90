! Multiplies two Fortran arrays. The module is installed as source, since .mod files belong to one
! compiler:
!
!     gfortran "$(pkg-config --variable=includedir mm67)/mm67.f90" multiply.f90 \
!         $(pkg-config --libs mm67)
program multiply
    use, intrinsic :: iso_c_binding, only: c_double, c_ptr
    use, intrinsic :: iso_fortran_env, only: error_unit
    use mm67
    implicit none

    real(c_double), target :: a(2, 3), b(3, 2), c(2, 2)
    type(c_ptr) :: ctx

    a = reshape([1, 4, 2, 5, 3, 6], shape(a))
    b = reshape([7, 9, 11, 8, 10, 12], shape(b))

    call require(mm67_context_create(ctx, MM67_DEVICE_AUTO))
    call require(mm67_gemm(ctx, 1d0, mm67_view(a), mm67_view(b), 0d0, mm67_view(c)))
    call mm67_context_destroy(ctx)

    print '(i0, 1x, i0)', nint(transpose(c))

contains

    subroutine require(status)
        integer, intent(in) :: status

        if (status /= MM67_OK) then
            write (error_unit, '(2a)') 'multiply: ', mm67_last_error()
            error stop 1
        end if
    end subroutine require

end program multiply
