# cuda.mk: the rules behind cuda.am. Needs GNU make 4.2.
#
# A program or library, under its canonical Automake name, may set:
#   NAME_CUDA_MODE     whole (the default), separate, lto or relocatable
#   NAME_NVCCFLAGS     in place of AM_NVCCFLAGS; NAME_CPPFLAGS and NAME_CXXFLAGS work as usual
#   NAME_CUDA_GENCODE  in place of CUDA_GENCODE
#   NAME_DEVICE_LIBS   archives and -l options for its device link
# A file in CUDA_MODULES takes the same flags under its own canonical name, such as add1_cu.
#
# In the functions below $1 is such a name. Dependency files and recorded flags lie in .cuda/.

cuda_comma := ,
cuda_canonical = $(subst +,_,$(subst -,_,$(subst .,_,$(subst /,_,$1))))
cuda_differ = $(subst x$(strip $1),,x$(strip $2))$(subst x$(strip $2),,x$(strip $1))
cuda_quote = '$(subst ','\'',$1)'
# The variable NAME_$2 if it is defined, else the variable $3.
cuda_setting = $(if $(filter undefined,$(origin $1_$2)),$($3),$($1_$2))

cuda_silent = $(filter 0,$(or $(V),$(AM_DEFAULT_VERBOSITY)))
cuda_say = $(if $(cuda_silent),@printf '  %-8s %s\n' $1 $@;)

# Flags

cuda_mode = $(or $(strip $($1_CUDA_MODE)),whole)
cuda_has_device_link = $(filter separate lto,$(cuda_mode))
cuda_has_lto = $(and $(filter lto,$(cuda_mode)),$(filter yes,$(CUDA_LTO)))
cuda_gencode = $(call cuda_setting,$1,CUDA_GENCODE,CUDA_GENCODE)
cuda_gencode_words = $(subst [,,$(subst ],,$(subst ",,$(subst \,,$(subst $(cuda_comma), , \
    $(subst =arch=, arch=,$(cuda_gencode)))))))
cuda_images = $(filter sm_% compute_%,$(subst =, ,$(filter-out arch=%,$(cuda_gencode_words))))
cuda_real_archs = $(patsubst sm_%,%,$(filter sm_%,$(cuda_images)))
# PTX with a suffix would not run on later GPUs.
cuda_ptx_arch = $(lastword $(subst _, , \
    $(firstword $(filter-out %a %f,$(cuda_images)) $(cuda_images))))

# What configure saw in nvcc's environment holds, unless make's has something else.
export NVCC_PREPEND_FLAGS ?= $(CUDA_PREPEND_FLAGS)
export NVCC_APPEND_FLAGS ?= $(CUDA_APPEND_FLAGS)

# libtool takes -Xcompiler, -static, -fPIE and more for its own, even as the value of nvcc's option.
cuda_hide = $(if $(filter %.lo,$@),--words=$(call cuda_quote,$1),$1)
cuda_nvccflags = $(call cuda_setting,$1,NVCCFLAGS,AM_NVCCFLAGS) $(NVCCFLAGS)
cuda_hostflags = --begin-host $(DEFS) $(DEFAULT_INCLUDES) \
    $(call cuda_setting,$1,CPPFLAGS,AM_CPPFLAGS) $(CPPFLAGS) \
    $(call cuda_setting,$1,CXXFLAGS,AM_CXXFLAGS) $(CXXFLAGS) --end-host
cuda_nvcc = $(SHELL) $(CUDAKIT_DIR)/cuda-compile $(call cuda_hide,$(NVCC) $(CUDA_CCBIN)) \
    $(cuda_hostflags) $(call cuda_hide,$(cuda_nvccflags))

# Architectures in the flags are left out where the target has its own, the only ones that its code is
# known to compile for, and under LTO, where the linker would take their cubins as they are.
cuda_own_arch = $(if $($1_CUDA_GENCODE)$(cuda_has_lto),--own-arch)

# Without --objdir-as-tempdir the names of temporary files end up in the object.
cuda_rdc = $(if $(filter-out whole,$(cuda_mode)),-rdc=true)
cuda_compile = $(cuda_nvcc) $(cuda_rdc) --objdir-as-tempdir $(cuda_own_arch) \
    $(if $(cuda_has_lto),$(subst code=sm_,code=lto_,$(cuda_gencode)),$(cuda_gencode))

# cudadevrt needs the C++ library, so it is linked only on request; LTO insists on it.
cuda_devrt = $(if $(cuda_has_lto)$(filter -lcudadevrt,$($1_DEVICE_LIBS)),,-cudadevrt=none)
# The host side of the link is generated code, whose debugging information names temporary files.
cuda_device_link = $(cuda_nvcc) -Xcompiler=-g0 $(cuda_own_arch) $(cuda_gencode) $(cuda_devrt) \
    $(if $(cuda_has_lto),-dlto $(CUDA_LTO_FLAGS)) -dlink $($1_DEVICE_LIBS)

# Recipes. `cuda_owner` is the name of the program, library or module that the file is made for.

cuda_libtool = $(LIBTOOL) $(AM_V_lt) --tag=CC $(AM_LIBTOOLFLAGS) $(LIBTOOLFLAGS)
cuda_depfile = .cuda/$(subst /,-,$@).d
cuda_depflags = -MMD -MP -MT $@ -MF $(cuda_depfile)
cuda_mkdir = $(MKDIR_P) .cuda $(@D) &&

cuda_compile_object = $(call cuda_say,NVCC)$(cuda_mkdir) \
    $(call cuda_compile,$(cuda_owner)) $(cuda_depflags) -c -o $@ $<
cuda_compile_libtool_object = $(call cuda_say,NVCC)$(cuda_mkdir) $(cuda_libtool) --mode=compile \
    $(call cuda_compile,$(cuda_owner)) $(CUDA_LIBTOOL_PIC) $(cuda_depflags) -c -o $@ $<

# Automake defines no link command in a Makefile whose only sources are .cu files.
CCLD ?= $(CC)
AM_V_CCLD ?= $(call cuda_say,CCLD)
LINK ?= $(if $(LIBTOOL),$(cuda_libtool) --mode=link) $(CCLD) $(AM_CFLAGS) $(CFLAGS) \
    $(AM_LDFLAGS) $(LDFLAGS) -o $@

# The objects that the .lo files $1 stand for.
cuda_pic_objects = $(foreach lo,$1,$(dir $(lo))$(CUDA_LIBTOOL_OBJDIR)$(notdir $(lo:.lo=.o)))

%.dlink.o:
	$(call cuda_say,NVLINK)$(call cuda_device_link,$(cuda_owner)) -o $@ $(filter %.o,$^)

%.dlink.lo:
	$(call cuda_say,NVLINK)$(cuda_libtool) --mode=compile $(call cuda_device_link,$(cuda_owner)) \
	    $(CUDA_LIBTOOL_PIC) -o $@ $(call cuda_pic_objects,$(filter %.lo,$^))

# Rules made for each name

cuda_cleanfiles :=

# Records the commands, so that whatever they made is made again when they change.
cuda_commands = $(strip $(NVCC_PREPEND_FLAGS) $(cuda_compile) $(NVCC_APPEND_FLAGS) \
    $(if $(cuda_has_device_link),$(cuda_device_link)))
define cuda_flags_rule
.cuda/$1.flags: $(if $(call cuda_differ,$(file <.cuda/$1.flags),$(cuda_commands)),cuda-force)
	@$$(MKDIR_P) .cuda && printf '%s\n' $$(call cuda_quote,$$(call cuda_commands,$1)) >$$@
endef

# $2 is a source without its .cu, and $3 a real architecture. The PTX is of the oldest architecture.
# A newer one's cubin comes from the source, so that it gets its own __CUDA_ARCH__.
cuda_cubin_is_from_ptx = $(filter $3,$(cuda_ptx_arch))
define cuda_cubin_rule
$2.sm_$3.cubin: $2.$(if $(cuda_cubin_is_from_ptx),ptx,cu) .cuda/$1.flags
	$$(call cuda_say,CUBIN)$$(cuda_mkdir) $$(call cuda_nvcc,$1) $(cuda_rdc) --own-arch -arch=sm_$3 \
	    $(if $(cuda_cubin_is_from_ptx),,$$(cuda_depflags)) -cubin -o $$@ $$<
cubin-local: $2.sm_$3.cubin
endef

define cuda_ptx_rule
$2.ptx: $2.cu .cuda/$1.flags
	$$(call cuda_say,PTX)$$(cuda_mkdir) $$(call cuda_nvcc,$1) $(cuda_rdc) \
	    --own-arch -arch=compute_$(cuda_ptx_arch) $$(cuda_depflags) -ptx -o $$@ $$<
ptx-local: $2.ptx
cuda_cleanfiles += $2.ptx $2.sm_*.cubin
endef

# A source that is both a module and part of a program is compiled as the module asks.
cuda_file_rules = $(if $(filter $2.ptx,$(cuda_cleanfiles)),,$(eval $(cuda_ptx_rule)) \
    $(foreach arch,$(cuda_real_archs),$(eval $(call cuda_cubin_rule,$1,$2,$(arch)))))

# $2 is the program or library, $3 its CUDA objects, and $4 its device-link object if it has one.
define cuda_target_rules
$(cuda_flags_rule)
$3 $4: private cuda_owner = $1
$3 $4: .cuda/$1.flags
$(if $4,$4: $3 $(filter %.a,$($1_DEVICE_LIBS)))
$2: $4
$1_OBJECTS += $4
cuda_cleanfiles += $4 $(if $(cuda_has_device_link),$(addsuffix .o.ltoir,$(basename $3)))
endef

cuda_check_mode = $(if $(filter-out whole separate lto relocatable,$(cuda_mode)), \
    $(error $1_CUDA_MODE is '$(cuda_mode)': use whole, separate, lto or relocatable))

# Automake gives a .cu file one object name, whichever targets list it.
cuda_claim = $(if $(and $(cuda_owner_of_$2), \
        $(call cuda_differ,$(cuda_compile),$(call cuda_compile,$(cuda_owner_of_$2)))), \
    $(error $(basename $2).cu is in both $(cuda_owner_of_$2) and $1, whose CUDA flags differ: \
        give one of them a second file that includes it), \
    $(eval cuda_owner_of_$2 := $1))

cuda_objects = $(filter $(foreach suffix,.o .lo,$(patsubst %.cu,%$(suffix), \
    $(filter %.cu,$($1_SOURCES) $(dist_$1_SOURCES) $(nodist_$1_SOURCES)))),$($1_OBJECTS))
cuda_link_object = $(if $(cuda_has_device_link), \
    $(basename $2)$(subst .,_,$(suffix $2)).dlink$(suffix $(firstword $3)))

cuda_add_target = $(if $3,$(cuda_check_mode) \
    $(foreach object,$3,$(call cuda_claim,$1,$(object)) \
        $(call cuda_file_rules,$1,$(basename $(object)))) \
    $(eval $(call cuda_target_rules,$1,$2,$3,$(strip $(cuda_link_object)))))
cuda_add_module = $(eval $(cuda_flags_rule)) $(call cuda_file_rules,$1,$(basename $2))

cuda_targets := $(sort $(foreach list, \
    $(filter %_PROGRAMS %_LIBRARIES %_LTLIBRARIES,$(.VARIABLES)),$($(list))))

$(foreach file,$(CUDA_MODULES),$(call cuda_add_module,$(call cuda_canonical,$(file)),$(file)))
$(foreach file,$(cuda_targets),$(foreach name,$(call cuda_canonical,$(file)), \
    $(call cuda_add_target,$(name),$(file),$(call cuda_objects,$(name)))))

-include $(wildcard .cuda/*.d)

mostlyclean-am: mostlyclean-cuda
mostlyclean-cuda:
	-rm -rf .cuda $(cuda_cleanfiles)

distclean-am: distclean-cuda
distclean-cuda:
	-rm -rf .cuda-nvvm

.PHONY: cuda-force mostlyclean-cuda distclean-cuda
