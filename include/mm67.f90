! libmm67 for Fortran 2018. Names and meanings are those of mm67.h; a context is a type(c_ptr).
! Compile this file with your program, and link with `pkg-config --libs mm67`.
module mm67
    use, intrinsic :: iso_c_binding
    implicit none
    private

    integer(c_int32_t), parameter, public :: MM67_OK = 0
    integer(c_int32_t), parameter, public :: MM67_ERROR_ARGUMENT = 1
    integer(c_int32_t), parameter, public :: MM67_ERROR_UNSUPPORTED = 2
    integer(c_int32_t), parameter, public :: MM67_ERROR_NO_DEVICE = 3
    integer(c_int32_t), parameter, public :: MM67_ERROR_NO_IMAGE = 4
    integer(c_int32_t), parameter, public :: MM67_ERROR_MEMORY = 5
    integer(c_int32_t), parameter, public :: MM67_ERROR_DEVICE = 6
    integer(c_int32_t), parameter, public :: MM67_ERROR_FORKED = 7
    integer(c_int32_t), parameter, public :: MM67_ERROR_FILE = 8

    integer(c_int32_t), parameter, public :: MM67_F32 = 1
    integer(c_int32_t), parameter, public :: MM67_F64 = 2
    integer(c_int32_t), parameter, public :: MM67_F16 = 3
    integer(c_int32_t), parameter, public :: MM67_BF16 = 4
    integer(c_int32_t), parameter, public :: MM67_F8E4M3 = 5
    integer(c_int32_t), parameter, public :: MM67_F8E5M2 = 6
    integer(c_int32_t), parameter, public :: MM67_I8 = 7
    integer(c_int32_t), parameter, public :: MM67_I32 = 8
    integer(c_int32_t), parameter, public :: MM67_CF32 = 9
    integer(c_int32_t), parameter, public :: MM67_CF64 = 10
    integer(c_int32_t), parameter, public :: MM67_U4 = 11
    integer(c_int32_t), parameter, public :: MM67_MXFP4 = 12
    integer(c_int32_t), parameter, public :: MM67_U8 = 13

    integer(c_int32_t), parameter, public :: MM67_MEMORY_AUTO = 0
    integer(c_int32_t), parameter, public :: MM67_MEMORY_HOST = 1
    integer(c_int32_t), parameter, public :: MM67_MEMORY_DEVICE = 2
    integer(c_int32_t), parameter, public :: MM67_MEMORY_POINTERS = 3
    integer(c_int32_t), parameter, public :: MM67_MEMORY_PACKED = 4

    integer(c_int), parameter, public :: MM67_DEVICE_AUTO = -1
    integer(c_int), parameter, public :: MM67_DEVICE_CPU = -2

    integer(c_int32_t), parameter, public :: MM67_PRECISION_DEFAULT = 0
    integer(c_int32_t), parameter, public :: MM67_PRECISION_SPLIT = 1
    integer(c_int32_t), parameter, public :: MM67_PRECISION_TF32 = 2
    integer(c_int32_t), parameter, public :: MM67_PRECISION_EMULATED = 3

    integer(c_int32_t), parameter, public :: MM67_FLAG_BATCH_INVARIANT = 1
    integer(c_int32_t), parameter, public :: MM67_FLAG_NO_ALLOC = 2
    integer(c_int32_t), parameter, public :: MM67_FLAG_GATED = 4

    integer(c_int32_t), parameter, public :: MM67_ACTIVATION_NONE = 0
    integer(c_int32_t), parameter, public :: MM67_ACTIVATION_RELU = 1
    integer(c_int32_t), parameter, public :: MM67_ACTIVATION_GELU = 2
    integer(c_int32_t), parameter, public :: MM67_ACTIVATION_GELU_TANH = 3
    integer(c_int32_t), parameter, public :: MM67_ACTIVATION_SILU = 4

    integer(c_int32_t), parameter, public :: MM67_LOWER = 1
    integer(c_int32_t), parameter, public :: MM67_UPPER = 2
    integer(c_int32_t), parameter, public :: MM67_SYMMETRIC = 4
    integer(c_int32_t), parameter, public :: MM67_HERMITIAN = 8
    integer(c_int32_t), parameter, public :: MM67_UNIT_DIAGONAL = 16
    integer(c_int32_t), parameter, public :: MM67_CONJUGATE = 32

    type, bind(c), public :: mm67_matrix
        type(c_ptr) :: data
        integer(c_int64_t) :: rows, cols, row_stride, col_stride, batch, batch_stride
        integer(c_int32_t) :: type, memory
    end type mm67_matrix

    ! A variable of this type starts out as MM67_OPTIONS_INIT does.
    type, bind(c), public :: mm67_options
        integer(c_int64_t) :: size = 208
        type(c_ptr) :: stream = c_null_ptr, workspace = c_null_ptr
        integer(c_int64_t) :: workspace_size = 0
        integer(c_int32_t) :: precision = 0, flags = 0, max_sms = 0, activation = 0
        type(c_ptr) :: kernel = c_null_ptr
        type(c_ptr) :: row_scale = c_null_ptr, col_scale = c_null_ptr, bias = c_null_ptr
        integer(c_int64_t) :: memory_budget = 0
        type(c_funptr) :: progress = c_null_funptr
        type(c_ptr) :: progress_user = c_null_ptr
        type(c_ptr) :: epilogue = c_null_ptr, epilogue_data = c_null_ptr
        type(c_ptr) :: output = c_null_ptr, device_alpha = c_null_ptr, device_beta = c_null_ptr
        real(c_double) :: alpha_imag = 0, beta_imag = 0
        integer(c_int32_t) :: a_structure = 0, b_structure = 0, c_structure = 0, reserved = 0
        type(c_ptr) :: fallbacks = c_null_ptr
        type(c_ptr) :: a_scale = c_null_ptr, b_scale = c_null_ptr, group_ends = c_null_ptr
    end type mm67_options

    public :: mm67_version, mm67_last_error, mm67_view
    public :: mm67_col_major, mm67_transposed, mm67_batched
    public :: mm67_context_create, mm67_context_destroy, mm67_context_device, mm67_context_reason
    public :: mm67_context_warmup, mm67_alloc, mm67_free, mm67_copy, mm67_wait
    public :: mm67_gemm, mm67_trmm, mm67_trsm, mm67_copy_matrix, mm67_swap_rows
    public :: mm67_pack, mm67_packed_free

    ! The view of a rank-2 array or array section, which must have the TARGET attribute.
    interface mm67_view
        module procedure view_f32, view_f64, view_cf32, view_cf64
    end interface mm67_view

    interface
        type(mm67_matrix) function mm67_col_major(data, type, rows, cols) bind(c)
            import
            type(c_ptr), value :: data
            integer(c_int32_t), value :: type
            integer(c_int64_t), value :: rows, cols
        end function mm67_col_major

        type(mm67_matrix) function mm67_transposed(matrix) bind(c)
            import
            type(mm67_matrix), value :: matrix
        end function mm67_transposed

        type(mm67_matrix) function mm67_batched(matrix, batch, batch_stride) bind(c)
            import
            type(mm67_matrix), value :: matrix
            integer(c_int64_t), value :: batch, batch_stride
        end function mm67_batched

        integer(c_int32_t) function mm67_context_create(ctx, device) bind(c)
            import
            type(c_ptr), intent(out) :: ctx
            integer(c_int), value :: device
        end function mm67_context_create

        subroutine mm67_context_destroy(ctx) bind(c)
            import
            type(c_ptr), value :: ctx
        end subroutine mm67_context_destroy

        integer(c_int) function mm67_context_device(ctx) bind(c)
            import
            type(c_ptr), value :: ctx
        end function mm67_context_device

        integer(c_int32_t) function mm67_context_warmup(ctx) bind(c)
            import
            type(c_ptr), value :: ctx
        end function mm67_context_warmup

        integer(c_int32_t) function mm67_alloc(ctx, data, bytes) bind(c)
            import
            type(c_ptr), value :: ctx
            type(c_ptr), intent(out) :: data
            integer(c_size_t), value :: bytes
        end function mm67_alloc

        integer(c_int32_t) function mm67_free(ctx, data) bind(c)
            import
            type(c_ptr), value :: ctx, data
        end function mm67_free

        integer(c_int32_t) function mm67_copy(ctx, to, from, bytes, stream) bind(c)
            import
            type(c_ptr), value :: ctx, to, from, stream
            integer(c_size_t), value :: bytes
        end function mm67_copy

        integer(c_int32_t) function mm67_copy_matrix(ctx, to, from, stream) bind(c)
            import
            type(c_ptr), value :: ctx, stream
            type(mm67_matrix), intent(in) :: to, from
        end function mm67_copy_matrix

        ! The pivots count from 0, as in C: subtract 1 from LAPACK's.
        integer(c_int32_t) function mm67_swap_rows(ctx, x, pivots, count, stream) bind(c)
            import
            type(c_ptr), value :: ctx, stream
            type(mm67_matrix), intent(in) :: x
            integer(c_int64_t), intent(in) :: pivots(*)
            integer(c_int64_t), value :: count
        end function mm67_swap_rows

        integer(c_int32_t) function mm67_wait(ctx, stream) bind(c)
            import
            type(c_ptr), value :: ctx, stream
        end function mm67_wait

        integer(c_int32_t) function mm67_gemm(ctx, alpha, a, b, beta, c, options) bind(c)
            import
            type(c_ptr), value :: ctx
            real(c_double), value :: alpha, beta
            type(mm67_matrix), intent(in) :: a, b, c
            type(mm67_options), intent(in), optional :: options
        end function mm67_gemm

        integer(c_int32_t) function mm67_trmm(ctx, alpha, a, b, options) bind(c)
            import
            type(c_ptr), value :: ctx
            real(c_double), value :: alpha
            type(mm67_matrix), intent(in) :: a, b
            type(mm67_options), intent(in), optional :: options
        end function mm67_trmm

        integer(c_int32_t) function mm67_trsm(ctx, alpha, a, b, options) bind(c)
            import
            type(c_ptr), value :: ctx
            real(c_double), value :: alpha
            type(mm67_matrix), intent(in) :: a, b
            type(mm67_options), intent(in), optional :: options
        end function mm67_trsm

        integer(c_int32_t) function mm67_pack(ctx, packed, format, codes, scale, zero, stream) bind(c)
            import
            type(c_ptr), value :: ctx, stream
            type(mm67_matrix), intent(out) :: packed
            integer(c_int32_t), value :: format
            type(mm67_matrix), intent(in) :: codes, scale
            type(mm67_matrix), intent(in), optional :: zero
        end function mm67_pack

        integer(c_int32_t) function mm67_packed_free(ctx, packed) bind(c)
            import
            type(c_ptr), value :: ctx
            type(mm67_matrix), intent(inout) :: packed
        end function mm67_packed_free

        type(c_ptr) function c_version() bind(c, name='mm67_version')
            import
        end function c_version

        type(c_ptr) function c_last_error() bind(c, name='mm67_last_error')
            import
        end function c_last_error

        type(c_ptr) function c_context_reason(ctx) bind(c, name='mm67_context_reason')
            import
            type(c_ptr), value :: ctx
        end function c_context_reason

        integer(c_size_t) function strlen(text) bind(c)
            import
            type(c_ptr), value :: text
        end function strlen
    end interface

contains

    function mm67_version() result(text)
        character(:), allocatable :: text
        text = from_c(c_version())
    end function mm67_version

    function mm67_last_error() result(text)
        character(:), allocatable :: text
        text = from_c(c_last_error())
    end function mm67_last_error

    function mm67_context_reason(ctx) result(text)
        type(c_ptr), intent(in) :: ctx
        character(:), allocatable :: text
        text = from_c(c_context_reason(ctx))
    end function mm67_context_reason

    function from_c(address) result(text)
        type(c_ptr), intent(in) :: address
        character(:), allocatable :: text
        character(kind=c_char), pointer :: letters(:)

        call c_f_pointer(address, letters, [strlen(address)])
        text = transfer(letters, repeat(' ', size(letters)))
    end function from_c

    ! A pointer dummy makes the compiler refuse an array that it would otherwise copy.
    type(mm67_matrix) function view_f32(x) result(view)
        real(c_float), pointer, intent(in) :: x(:, :)
        real(c_float), pointer :: y(:, :)

        y(1:, 1:) => x
        view = mm67_col_major(c_null_ptr, MM67_F32, size(y, 1, c_int64_t), size(y, 2, c_int64_t))
        if (view%rows == 0 .or. view%cols == 0) return
        call locate(view, c_sizeof(y(1, 1)), c_loc(y(1, 1)), &
                    c_loc(y(min(2_c_int64_t, view%rows), 1)), c_loc(y(1, min(2_c_int64_t, view%cols))))
    end function view_f32

    type(mm67_matrix) function view_f64(x) result(view)
        real(c_double), pointer, intent(in) :: x(:, :)
        real(c_double), pointer :: y(:, :)

        y(1:, 1:) => x
        view = mm67_col_major(c_null_ptr, MM67_F64, size(y, 1, c_int64_t), size(y, 2, c_int64_t))
        if (view%rows == 0 .or. view%cols == 0) return
        call locate(view, c_sizeof(y(1, 1)), c_loc(y(1, 1)), &
                    c_loc(y(min(2_c_int64_t, view%rows), 1)), c_loc(y(1, min(2_c_int64_t, view%cols))))
    end function view_f64

    type(mm67_matrix) function view_cf32(x) result(view)
        complex(c_float_complex), pointer, intent(in) :: x(:, :)
        complex(c_float_complex), pointer :: y(:, :)

        y(1:, 1:) => x
        view = mm67_col_major(c_null_ptr, MM67_CF32, size(y, 1, c_int64_t), size(y, 2, c_int64_t))
        if (view%rows == 0 .or. view%cols == 0) return
        call locate(view, c_sizeof(y(1, 1)), c_loc(y(1, 1)), &
                    c_loc(y(min(2_c_int64_t, view%rows), 1)), c_loc(y(1, min(2_c_int64_t, view%cols))))
    end function view_cf32

    type(mm67_matrix) function view_cf64(x) result(view)
        complex(c_double_complex), pointer, intent(in) :: x(:, :)
        complex(c_double_complex), pointer :: y(:, :)

        y(1:, 1:) => x
        view = mm67_col_major(c_null_ptr, MM67_CF64, size(y, 1, c_int64_t), size(y, 2, c_int64_t))
        if (view%rows == 0 .or. view%cols == 0) return
        call locate(view, c_sizeof(y(1, 1)), c_loc(y(1, 1)), &
                    c_loc(y(min(2_c_int64_t, view%rows), 1)), c_loc(y(1, min(2_c_int64_t, view%cols))))
    end function view_cf64

    ! Takes the address and the strides from the first element and its two neighbours.
    subroutine locate(view, element_bytes, first, below, right)
        type(mm67_matrix), intent(inout) :: view
        integer(c_size_t), intent(in) :: element_bytes
        type(c_ptr), intent(in) :: first, below, right
        integer(c_intptr_t) :: origin

        origin = transfer(first, origin)
        view%data = first
        if (view%rows > 1) view%row_stride = (transfer(below, origin) - origin) / element_bytes
        if (view%cols > 1) view%col_stride = (transfer(right, origin) - origin) / element_bytes
    end subroutine locate

end module mm67
