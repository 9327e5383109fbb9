#!/bin/sh
# Gets gcc and clang with 32-bit support on Debian or Ubuntu, without root: sh unpack-compilers.sh FOLDER
# It downloads the distribution's own packages, unpacks them in FOLDER, and writes wrappers to FOLDER/bin.
set -eu
mkdir -p "${1:?name a new folder for the compilers}"
folder=$(cd "$1" && pwd -P)
root=$folder/root

case $folder in *[!A-Za-z0-9/._+@-]*)
    echo "$folder: choose a path without spaces or special characters, as the linker must be able to name it" >&2
    exit 2
    ;;
esac
if [ -n "$(ls -A "$folder")" ]; then
    echo "$folder: is not empty" >&2
    exit 2
fi

# apt gets a state of its own, in which nothing is installed, so it fetches all that the compilers need.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$work/archives/partial"
: >"$work/status"
own_apt() {
    apt-get -qq -o Debug::NoLocking=1 -o Dir::Cache="$work" -o Dir::State="$work" \
        -o Dir::State::status="$work/status" "$@" </dev/null
}
echo "Downloading the packages"
own_apt update
own_apt install --download-only --no-install-recommends gcc gcc-multilib clang clang-format

# Everything goes into usr, which is what a confined build may read. Some packages still say /lib.
mkdir "$folder/bin" "$folder/lib"
for name in bin lib lib32 lib64; do
    mkdir -p "$root/usr/$name"
    ln -s "usr/$name" "$root/$name"
done
for package in "$work"/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" >"$work/files.tar"
    tar --extract --keep-directory-symlink --file "$work/files.tar" --directory "$root"
done

# A link to an absolute path must lead into the unpacked tree.
find "$root" -type l -lname '/*' | while IFS= read -r link; do
    ln -sfn "$root$(readlink "$link")" "$link"
done

# The tools get only those libraries that the machine lacks, as its C library must match its loader.
for library in "$root"/usr/lib/x86_64-linux-gnu/*.so*; do
    case $library in *.so.* | *-*.so) ;; *) continue ;; esac
    [ -e "/lib/x86_64-linux-gnu/${library##*/}" ] || ln -sf "$library" "$folder/lib"
done

# Writes the script that runs an unpacked tool: wrap NAME FLAGS
# The old kind of search path also serves the libraries that a library needs, as libasan needs libm.
wrap() {
    cat >"$folder/bin/$1" <<END
#!/bin/sh
export PATH="$root/usr/bin:\$PATH" LD_LIBRARY_PATH="$folder/lib"
case " \$* " in
*" -m32 "*) link=-Wl,--disable-new-dtags,--dynamic-linker=$root/usr/lib32/ld-linux.so.2,-rpath=$root/usr/lib32 ;;
*) link=-Wl,--disable-new-dtags,-rpath=$folder/lib ;;
esac
exec $root/usr/bin/$1 $2 "\$@"
END
    chmod +x "$folder/bin/$1"
}
wrap gcc "--sysroot=$root \$link"
wrap clang "--sysroot=$root -Qunused-arguments \$link"
wrap clang-format ""

echo "To use the compilers: export PATH=$folder/bin:\$PATH"
