# Installing, the Debian package and the static program. docs/installing.md describes them.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/hotwalk
BASH_COMPLETION_DIR ?= $(DATADIR)/bash-completion/completions
FISH_COMPLETION_DIR ?= $(DATADIR)/fish/vendor_completions.d
ZSH_COMPLETION_DIR ?= $(DATADIR)/zsh/site-functions

VERSION := $(shell awk -F '"' '/HOTWALK_VERSION/ { print $$2 }' src/base/version.h)
# The last commit's time, so that one commit always gives the same files.
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || stat -c %Y src/base/version.h)
SHARED_FILES := $(addprefix $(BUILD)/share/hotwalk.,1 bash fish zsh)
GUIDES := $(wildcard README.md SECURITY.md LICENSE docs/*.md docs/*.png docs/*.svg)

.PHONY: install uninstall deb static test-install test-fresh

# So that `make && sudo make install` leaves nothing of root's in build/.
ifneq ($(SANITIZE),1)
all: $(SHARED_FILES)
endif

$(BUILD)/share/help.tsv: packaging/describe $(OUT)/hotwalk
	$(Q)mkdir -p $(@D)
	$(Q)$< $(EMULATOR) $(OUT)/hotwalk > $@

$(BUILD)/share/hotwalk.1: packaging/manual/roff.awk $(BUILD)/share/help.tsv packaging/manual/hotwalk.1.in
	$(call say,MANUAL,$@)
	$(Q)awk -F '\t' -v version=$(VERSION) -v date=$$(date -u -d @$(SOURCE_DATE_EPOCH) +%F) -f $^ > $@

$(BUILD)/share/hotwalk.bash: packaging/completions/hotwalk.bash
$(BUILD)/share/hotwalk.%sh: packaging/completions/%sh.awk $(BUILD)/share/help.tsv
	$(call say,COMPLETE,$@)
	$(Q)awk -F '\t' -f $^ > $@

install: $(OUT)/hotwalk $(SHARED_FILES)
	$(call say,INSTALL,$(DESTDIR)$(BINDIR)/hotwalk)
	$(Q)install -D -m 755 $(OUT)/hotwalk "$(DESTDIR)$(BINDIR)/hotwalk"
	$(Q)install -D -m 644 $(BUILD)/libhotwalk.so "$(DESTDIR)$(LIBDIR)/hotwalk/libhotwalk.so"
	$(Q)install -D -m 644 $(BUILD)/share/hotwalk.1 "$(DESTDIR)$(MANDIR)/man1/hotwalk.1"
	$(Q)install -D -m 644 $(BUILD)/share/hotwalk.bash "$(DESTDIR)$(BASH_COMPLETION_DIR)/hotwalk"
	$(Q)install -D -m 644 $(BUILD)/share/hotwalk.fish "$(DESTDIR)$(FISH_COMPLETION_DIR)/hotwalk.fish"
	$(Q)install -D -m 644 $(BUILD)/share/hotwalk.zsh "$(DESTDIR)$(ZSH_COMPLETION_DIR)/_hotwalk"
	$(Q)for file in $(GUIDES); do install -D -m 644 $$file "$(DESTDIR)$(DOCDIR)/$$file" || exit; done

uninstall:
	$(call say,REMOVE,$(DESTDIR)$(BINDIR)/hotwalk)
	$(Q)rm -f "$(DESTDIR)$(BINDIR)/hotwalk" "$(DESTDIR)$(MANDIR)/man1/hotwalk.1" \
		"$(DESTDIR)$(LIBDIR)/hotwalk/libhotwalk.so" \
		"$(DESTDIR)$(BASH_COMPLETION_DIR)/hotwalk" "$(DESTDIR)$(FISH_COMPLETION_DIR)/hotwalk.fish" \
		"$(DESTDIR)$(ZSH_COMPLETION_DIR)/_hotwalk" $(GUIDES:%="$(DESTDIR)$(DOCDIR)/%")
	$(Q)rmdir "$(DESTDIR)$(LIBDIR)/hotwalk" "$(DESTDIR)$(DOCDIR)/docs" "$(DESTDIR)$(DOCDIR)" 2>/dev/null || true

deb: $(OUT)/hotwalk $(SHARED_FILES)
	$(Q)SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) packaging/debian/build $(VERSION) $(ARCH) $(DEBIAN_ARCH) $(SYSROOT)

static: $(BUILD)/hotwalk-static

# glibc warns of every call that could load a name service, which static.c rules out.
$(BUILD)/hotwalk-static: $(BUILD)/src/cli/main.o $(BUILD)/packaging/static.o $(BUILD)/libhotwalk.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) -static-pie -Wl,-z,relro,-z,now,--wrap=dlopen,--strip-debug $(LDFLAGS) -o $@ $^ \
		-Wl,--start-group $(LIBS) -lcapstone -Wl,--end-group 2>$@.log || { cat $@.log >&2; exit 1; }

tidy: build/tidy/packaging/static.c.ok

test-install:
	$(Q)packaging/install-packages build release
	$(Q)$(MAKE) --no-print-directory deb static
	$(Q)tests/release/run installs

test-fresh:
	$(Q)packaging/install-packages release
	$(Q)tests/release/run fresh
