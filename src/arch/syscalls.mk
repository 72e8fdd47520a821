# The headers give some numbers by way of another macro.
$(BUILD)/generated/syscall_names.h: | toolchain
	$(call say,NAMES,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -dM -E -include asm/unistd.h - </dev/null | \
		awk '$$2 ~ /^__NR/ { value[$$2] = $$3 } END { for (name in value) { \
			number = value[name] in value ? value[value[name]] : value[name]; \
			if (name ~ /^__NR_/ && name !~ /^__NR_(syscalls|arch_specific_syscall)$$/ && number ~ /^[0-9]+$$/) \
				printf "[%d] = \"%s\",\n", number, substr(name, 6) } }' | sort > $@

skeletons $(OUT)/src/arch/syscall_names.o: $(BUILD)/generated/syscall_names.h
