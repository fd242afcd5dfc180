package host

import "path/filepath"

// pinFiles choose a toolchain's version, or set cargo up. Tools look for them in
// every folder above the workspace, and fail on one that they cannot read.
var pinFiles = []string{
	".python-version", ".node-version", ".nvmrc", ".ruby-version", ".tool-versions",
	"rust-toolchain", "rust-toolchain.toml", ".cargo/config.toml", ".cargo/config",
}

// openManagers opens the installs that PATH reaches only through a shim or a
// project's virtual environment. Shims find them through HOME, which the
// sandbox moves, so a variable names each.
func (f *finder) openManagers() {
	data := f.located("XDG_DATA_HOME", ".local/share")
	f.openManager("RUSTUP_HOME", under(f.home, ".rustup"), "toolchains", "settings.toml")
	f.openManager("PYENV_ROOT", under(f.home, ".pyenv"), "versions", "version")
	f.openManager("RBENV_ROOT", under(f.home, ".rbenv"), "versions", "version")
	f.openManager("ASDF_DATA_DIR", under(f.home, ".asdf"), "installs", "plugins")
	f.openManager("MISE_DATA_DIR", under(data, "mise"), "installs", "plugins")
	f.openManager("VOLTA_HOME", under(f.home, ".volta"), "tools")
	f.openManager("UV_PYTHON_INSTALL_DIR", under(data, "uv/python"), ".")
	f.openManager("COREPACK_HOME", under(f.located("XDG_CACHE_HOME", ".cache"), "node/corepack"), ".")
	f.openUserPackages()
	config := under(f.located("XDG_CONFIG_HOME", ".config"), "mise/config.toml")
	if real := f.openSettings(config); real != "" {
		f.env["MISE_GLOBAL_CONFIG_FILE"] = real
	}
}

func (f *finder) openManager(variable, root string, parts ...string) {
	if dir := f.user[variable]; dir != "" {
		root = dir
	}
	for _, part := range parts {
		if dir := f.open(under(root, part)); dir != "" {
			f.env[variable] = root
			f.openLinked(dir)
		}
	}
}

// openUserPackages opens the libraries below ~/.local, where "pip install --user" puts its own.
func (f *finder) openUserPackages() {
	base := f.located("PYTHONUSERBASE", ".local")
	for _, part := range []string{"lib", "lib64", "libexec", "include"} {
		if f.open(under(base, part)) != "" {
			f.env["PYTHONUSERBASE"] = base
		}
	}
}

// openSettings opens a settings file unless it holds a credential.
func (f *finder) openSettings(path string) string {
	real := f.resolve(path)
	if text := readFile(real); text == "" || holdsCredential(text) {
		return ""
	}
	return f.open(real)
}

func (f *finder) openPins() {
	for dir := f.workspace; dir != "/"; {
		dir = filepath.Dir(dir)
		for _, name := range pinFiles {
			// A folder above the workspace may be a hostile superproject, so its links count for nothing.
			if path := filepath.Join(dir, name); f.resolve(path) == path || dir == f.home {
				f.openSettings(path)
			}
		}
	}
	f.toolVersions = readFile(f.openSettings(under(f.home, ".tool-versions")))
}
