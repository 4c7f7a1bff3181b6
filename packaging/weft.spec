# The libraries have the sonames of lttng-ust's, and must not stand in for that package.
%global __provides_exclude_from ^%{_libdir}/weft/
%global __requires_exclude ^libweft-

Name:           weft
Version:        0.1.0
Release:        1%{?dist}
Summary:        Lock, heap and call profiler built on LTTng
License:        MIT
Source0:        weft-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  binutils-devel
BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  scdoc
BuildRequires:  /usr/bin/protoc-c
BuildRequires:  pkgconfig(babeltrace2)
BuildRequires:  pkgconfig(glib-2.0) >= 2.68
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(libarchive)
BuildRequires:  pkgconfig(libdw)
BuildRequires:  pkgconfig(libelf)
BuildRequires:  pkgconfig(libprotobuf-c)
BuildRequires:  pkgconfig(liburcu)
BuildRequires:  pkgconfig(libzstd)
BuildRequires:  pkgconfig(lttng-ctl) >= 2.13
BuildRequires:  pkgconfig(lttng-ust) >= 2.13
BuildRequires:  pkgconfig(zlib)
%ifarch x86_64
BuildRequires:  zydis-devel >= 4.0
%endif

Requires:       lttng-tools >= 2.13
Requires:       weft-dropin%{?_isa} = %{version}-%{release}

%description
weft records a C or C++ program that was not changed, and reports who waited
for each lock, who held it, who allocated and where the time went, by function
and source line.

%package dropin
Summary:        Drop-in replacements for LTTng-UST's pthread, libc and function helpers

%description dropin
Four libraries to preload, with the names and the events of LTTng-UST's
helpers. They also record who holds a contended lock, with stacks. They are
installed in a folder of their own, beside LTTng's.

%prep
%setup -q

%build
%configure --disable-silent-rules
%make_build

%install
%make_install

%files
%doc CHANGELOG.md README.md docs examples
%{_bindir}/weft
%{_libdir}/weft/libweft-record.so
%{_libexecdir}/weft/
%{_mandir}/man1/*
%{_datadir}/bash-completion/
%{_datadir}/zsh/

%files dropin
%license LICENSE
%dir %{_libdir}/weft
%{_libdir}/weft/liblttng-ust-*.so*
%{_libdir}/weft/libweft-dropin.so
%{_mandir}/man[37]/*

%changelog
* Fri Dec 25 2026 weft developers - 0.1.0-1
- First release.
