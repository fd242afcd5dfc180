package host

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/policy"
)

// Folders of Cache that are seeded.
const (
	cargoHome = "cargo"
	npmCache  = "npm"
)

// packages holds the real paths of what the user has downloaded, each "" if
// absent. They are only read: tools unpack and build in Cache.
type packages struct {
	crates, crateIndex, crateRepos, cargoConfig string
	npm                                         string
}

func (f *finder) findPackages() {
	f.findModules()
	f.findCrates()
	f.findNPM()
}

// findModules serves the user's download cache as a module proxy, whose layout it has.
func (f *finder) findModules() {
	gopath := append(filepath.SplitList(f.user["GOPATH"]), under(f.home, "go"))[0]
	cache := cmp.Or(f.user["GOMODCACHE"], under(gopath, "pkg/mod"))
	f.env["GOPROXY"] = "off"
	if dir := f.open(under(cache, "cache/download")); dir != "" {
		f.env["GOPROXY"] = (&url.URL{Scheme: "file", Path: dir}).String()
	}
}

func (f *finder) findCrates() {
	home := f.located("CARGO_HOME", ".cargo")
	f.packages.crates = f.open(under(home, "registry/cache"))
	f.packages.crateIndex = f.open(under(home, "registry/index"))
	f.packages.crateRepos = f.open(under(home, "git/db"))
	for _, name := range []string{"credentials", "credentials.toml"} {
		if real := f.resolve(under(home, name)); f.readable(real) {
			f.shut(real)
		}
	}
	// Cargo reads the one above the workspace by itself, and would count its flags twice.
	if filepath.Base(home) != ".cargo" || !policy.Within(f.workspace, f.resolve(filepath.Dir(home))) {
		f.packages.cargoConfig = f.openSettings(under(home, "config.toml"))
	}
}

func (f *finder) findNPM() {
	npmrc := f.settings(under(f.home, ".npmrc"))
	// The cache is keyed by address, so npm must ask for the same registry.
	f.pass("npm_config_registry", cmp.Or(f.user["npm_config_registry"], f.user["NPM_CONFIG_REGISTRY"], npmrc["registry"]))
	cache := cmp.Or(f.user["npm_config_cache"], f.user["NPM_CONFIG_CACHE"], f.expand(npmrc["cache"]), under(f.home, ".npm"))
	if exists(under(cache, "_cacache")) && f.hasPackageJSON() {
		f.packages.npm = f.open(under(cache, "_cacache"))
	}
}

// hasPackageJSON spares other projects the cost of mirroring npm's cache.
func (f *finder) hasPackageJSON() bool {
	return slices.ContainsFunc(entries(f.workspace), func(e os.DirEntry) bool {
		return e.Name() == "package.json" || e.IsDir() && exists(filepath.Join(f.workspace, e.Name(), "package.json"))
	})
}

// seed makes the packages appear in Cache. It reports no failure: commands own
// Cache, and one that wrecks it must cost later runs no more than a cache miss.
func (p packages) seed(cache *os.Root, write bool) {
	if p.cargoConfig != "" {
		_ = link(cache, cargoHome+"/config.toml", p.cargoConfig)
	}
	for _, repo := range entries(p.crateRepos) {
		_ = link(cache, filepath.Join(cargoHome, "git/db", repo.Name()), filepath.Join(p.crateRepos, repo.Name()))
	}
	for _, registry := range entries(p.crates) {
		name := registry.Name()
		crates := filepath.Join(p.crates, name)
		mirror(cache, filepath.Join(cargoHome, "registry/cache", name), crates, modified(crates))
		mirror(cache, filepath.Join(cargoHome, "registry/index", name), under(p.crateIndex, name), modified(crates))
	}
	// Only a writer can install. Every download passes through tmp, and so dates it.
	if write && p.npm != "" {
		for _, part := range []string{"content-v2", "index-v5"} {
			mirror(cache, filepath.Join(npmCache, "_cacache", part), filepath.Join(p.npm, part), modified(p.npm+"/tmp"))
		}
	}
}
