## A user's epilogue is compiled with the kernels' source, so that is installed. Its includes are
## rewritten on the way, so that the user needs no include path but the usual one.
library_sources += lib/kernels/user/stamp.h
EXTRA_DIST += include/mm67/epilogue.cuh lib/kernels/user/module.cuh lib/kernels/user/piece.cuh

private_sources = base/entry.h base/kernel_fn.h base/problem.h base/tensor_map.h base/tiers.h \
    base/types.h kernels/common/*.cuh kernels/common/divider.h kernels/common/prefetch.h \
    kernels/passes/reduce.*h kernels/passes/reduce.cu \
    kernels/sm90/params.h kernels/sm90/tiles.def kernels/sm90/*.cu kernels/sm90/*.cuh kernels/sm90/*/*.*h \
    kernels/user/*.*h

install-data-local:
	@put() { \
	    $(MKDIR_P) "$$(dirname "$$2")" && rm -f "$$2" && \
	    sed 's|^\(.include\) "\(.*\)"|\1 <mm67/private/\2>|' "$$1" >"$$2" && chmod 644 "$$2"; \
	}; \
	to='$(DESTDIR)$(pkgincludedir)'; \
	echo " installing the kernels' source under '$$to'"; \
	put '$(srcdir)/include/mm67/epilogue.cuh' "$$to/epilogue.cuh" && \
	for file in $$(cd '$(srcdir)/lib' && echo $(private_sources)); do \
	    put '$(srcdir)'/lib/$$file "$$to/private/$$file" || exit; \
	done

uninstall-local:
	rm -rf '$(DESTDIR)$(pkgincludedir)/epilogue.cuh' '$(DESTDIR)$(pkgincludedir)/private'
