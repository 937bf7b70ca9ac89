# The library, installation and packages. Included by GNUmakefile.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
# Stays two levels under DATADIR: the completion finds its helper from there.
ZSH_FOLDER := site-functions
OBJCOPY ?= objcopy
MAINTAINER ?= symtap maintainers <maintainers@symtap.invalid>

SONAME := libsymdb.so.0
SHARED := libsymdb.so.$(VERSION)
EXPORTS := symdb/libsymdb.map
SYMDB_OBJECTS := $(call objects,$(SYMDB_SOURCES))
DEB := $(BUILD)/deb

.PHONY: lib install uninstall dist deb

lib: $(BUILD)/libsymdb.a $(BUILD)/$(SHARED) ## build libsymdb, static and shared

# One set of objects serves the program and both libraries. objcopy can't hide symbols in LTO code.
$(SYMDB_OBJECTS): override CFLAGS += -fPIC -fno-semantic-interposition -fno-lto
$(SYMDB_OBJECTS): cli/package.mk

$(BUILD)/$(SHARED): $(SYMDB_OBJECTS) $(EXPORTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) -Wl,--version-script,$(EXPORTS) \
		-o $@ $(SYMDB_OBJECTS) $(SYMDB_LIBS)

# As one object, so that its internal names can be local and never clash with a user's.
$(BUILD)/libsymdb.a: $(SYMDB_OBJECTS) $(EXPORTS)
	$(CC) -r -nostdlib -o $(BUILD)/libsymdb.o $(SYMDB_OBJECTS)
	$(OBJCOPY) $$(sed -n 's/^ *\(symdb_.*\);/-G \1/p' $(EXPORTS)) $(BUILD)/libsymdb.o
	rm -f $@
	$(AR) rcs $@ $(BUILD)/libsymdb.o

install: all lib ## install under PREFIX (/usr/local), inside DESTDIR if that is set
	install -D -m 755 $(BUILD)/symtap '$(DESTDIR)$(BINDIR)/symtap'
	install -D -m 644 symdb/symdb.h '$(DESTDIR)$(INCLUDEDIR)/symdb.h'
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $(BUILD)/libsymdb.a $(BUILD)/$(SHARED)
	ln -sf $(SHARED) '$(DESTDIR)$(LIBDIR)/$(SONAME)'
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libsymdb.so'
	sed -e 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(VERSION)|' \
		-e 's|@LIBS@|$(SYMDB_LIBS)|' symdb/libsymdb.pc.in | \
		install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/libsymdb.pc'
	install -D -m 644 docs/symtap.1 '$(DESTDIR)$(DATADIR)/man/man1/symtap.1'
	install -D -m 755 cli/completion/candidates '$(DESTDIR)$(DATADIR)/symtap/candidates'
	install -D -m 644 cli/completion/symtap.bash \
		'$(DESTDIR)$(DATADIR)/bash-completion/completions/symtap'
	install -D -m 644 cli/completion/symtap.zsh '$(DESTDIR)$(DATADIR)/zsh/$(ZSH_FOLDER)/_symtap'

uninstall: ## remove what install put there
	rm -f '$(DESTDIR)$(BINDIR)/symtap' '$(DESTDIR)$(INCLUDEDIR)/symdb.h' \
		$(foreach file,libsymdb.a libsymdb.so $(SONAME) $(SHARED) pkgconfig/libsymdb.pc, \
			'$(DESTDIR)$(LIBDIR)/$(file)') \
		$(foreach file,man/man1/symtap.1 symtap/candidates bash-completion/completions/symtap \
			zsh/$(ZSH_FOLDER)/_symtap,'$(DESTDIR)$(DATADIR)/$(file)')
	[ ! -d '$(DESTDIR)$(DATADIR)/symtap' ] || rmdir '$(DESTDIR)$(DATADIR)/symtap'

dist: ## pack the sources as build/symtap-VERSION.tar.gz
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/symtap-$(VERSION).tar.gz --transform 's|^|symtap-$(VERSION)/|S' \
		--sort=name --owner=0 --group=0 --numeric-owner --exclude=__pycache__ \
		GNUmakefile README.md .ci .clang-format .clang-tidy .gitignore \
		symdb attach bpf cli tests fixtures docs

deb: all lib ## build build/symtap_VERSION_ARCH.deb
	rm -rf $(DEB)
	umask 022 && mkdir -p $(DEB)/root/DEBIAN $(DEB)/debian
	$(MAKE) install DESTDIR=$(DEB)/root PREFIX=/usr BINDIR=/usr/bin INCLUDEDIR=/usr/include \
		LIBDIR=/usr/lib/$$($(CC) -print-multiarch) DATADIR=/usr/share ZSH_FOLDER=vendor-completions
	gzip -9n $(DEB)/root/usr/share/man/man1/symtap.1
	echo 'activate-noawait ldconfig' > $(DEB)/root/DEBIAN/triggers
	touch $(DEB)/debian/control
	depends=$$(cd $(DEB) && dpkg-shlibdeps -O root/usr/bin/symtap) && \
		sed -e 's|@VERSION@|$(VERSION)|; s|@MAINTAINER@|$(MAINTAINER)|' \
			-e "s|@ARCH@|$$(dpkg --print-architecture)|; s#@DEPENDS@#$${depends#*=}#" \
			cli/deb-control.in > $(DEB)/root/DEBIAN/control
	dpkg-deb --root-owner-group -Zgzip --build $(DEB)/root $(BUILD)
