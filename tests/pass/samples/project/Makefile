VPATH = $(dir $(MAKEFILE_LIST))
CFLAGS += -Wall -Werror
LINK = $(CC)

app: main.o libarchive.a libshared.so libplugin.so
	$(LINK) $(LDFLAGS) main.o -L. -larchive -lshared -ldl -Wl,-rpath,'$$ORIGIN' -o $@

libarchive.a: archive.o
	$(AR) rcs $@ $<

lib%.so: %.c
	$(CC) $(CFLAGS) -shared -fPIC -Wl,-Bsymbolic,-z,defs $< -o $@
