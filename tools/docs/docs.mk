docs:
	@tools/setup/packages support
	@for page in options errors; do \
		tools/lua -e "require('spec.support.files').write('docs/$$page.md', require 'tools.docs.$$page')" || exit; \
	done

.PHONY: docs
