# Builds the page's and the SVG's files into the program.

PAGE_STYLES := $(patsubst %,src/view/page/%.css,theme page graph tables spans narrow)
# main.js runs at once, so it follows all that it uses.
PAGE_SCRIPTS := $(filter-out %/main.js,$(sort $(wildcard src/view/page/*.js))) src/view/page/main.js

build/generated/page.html: src/view/page/assemble src/view/page/page.html $(PAGE_STYLES) $(PAGE_SCRIPTS)
	$(call say,PAGE,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$^ > $@

HISTORY_FILES := $(addprefix src/view/page/,theme.css page.css clock.js dom.js) \
	$(filter-out %main.js %.html,$(sort $(wildcard src/view/history/*))) src/view/history/history_main.js

build/generated/history.html: src/view/page/assemble src/view/history/history.html $(HISTORY_FILES)
	$(call say,PAGE,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$^ > $@

$(OUT)/src/view/assets.o: build/generated/history.html
$(OUT)/src/view/assets.o: build/generated/page.html src/view/svg/svg.css src/view/svg/svg.js
