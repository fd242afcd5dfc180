package host

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// credentials are where tools' own manuals keep them.
var credentials = strings.Fields(`.cargo/credentials.toml .m2/settings-security.xml .gradle/gradle.properties .npmrc .npm/_logs/x
	.yarnrc.yml .config/pip/pip.conf .pypirc .config/pypoetry/auth.toml .local/share/uv/credentials/credentials.toml
	.condarc .conda/pkgs/urls.txt .gem/credentials .local/share/gem/credentials .ivy2/.credentials .sbt/.credentials
	.nuget/NuGet/NuGet.Config .config/composer/auth.json .pub-cache/credentials.json .cache/huggingface/token .bunfig.toml
	.cache/pre-commit/patch1-2 .cache/ms-playwright/mcp-chrome/Cookies go/pkg/mod/cache/vcs/x/config .local/bin/.env
	.volta/tools/image/node/22/etc/npmrc .asdf/installs/nodejs/22/etc/npmrc .local/share/mise/installs/node/22/etc/npmrc
	.local/share/pnpm/nodejs/22/etc/npmrc .nvm/versions/node/v22/etc/npmrc .local/share/keyrings/login .ssh/id_rsa`)

// layered returns where the layers take a path of the view from, or "".
func layered(h *Host, path string) string {
	plan := h.Layers(nil)
	for _, folder := range plan.Folders {
		for _, at := range folder.At {
			if rest, ok := strings.CutPrefix(path, at+"/"); ok && folder.Source != "" {
				real := filepath.Join(folder.Source, rest)
				if !slices.ContainsFunc(plan.Hidden, func(hidden string) bool { return strings.HasPrefix(real+"/", hidden+"/") }) {
					return real
				}
			}
		}
	}
	return ""
}

func TestTheTableShowsNoCredential(t *testing.T) {
	shown := strings.Fields(`.m2/repository/a.jar .cargo/registry/cache/r/a.crate .cache/pre-commit/db.db .conda/pkgs/a
		.cache/ms-playwright/chromium-1/chrome go/pkg/mod/a@v1/a.go .local/state/mise/trusted-configs/x .local/bin/tool`)
	m := newMachine(t, slices.Concat(credentials, shown, []string{"src/project/package.json"})...)
	h := m.find()
	m.want(h, false, credentials...)
	for _, name := range slices.Concat(credentials, shown) {
		if got, want := layered(h, m.home+"/"+name) != "", slices.Contains(shown, name); got != want {
			t.Errorf("%s: under layers = %v, want %v", name, got, want)
		}
	}
}

func TestTheTableIsWellFormed(t *testing.T) {
	for name, row := range tools().Tool {
		p := row.Plain
		for _, pattern := range slices.Concat(row.Installs, row.Stores, row.Settings, row.Shown, row.Closed, p.Read, p.Link, p.Copy, p.Mirror) {
			if _, err := filepath.Match(pattern, ""); err != nil || !filepath.IsLocal(pattern) {
				t.Errorf("%s: bad name %q", name, pattern)
			}
		}
		if p.Cache != "" && row.Variable == "" || p.Cache == "" && len(p.Link)+len(p.Copy)+len(p.Mirror) > 0 {
			t.Errorf("%s: nothing leads the tool to its cache", name)
		}
	}
}

func TestMavenSettingsAreShownWithoutACredential(t *testing.T) {
	for text, want := range map[string]bool{
		"<settings><mirrors><mirror><url>https://a.test</url></mirror></mirrors><servers/></settings>": true,
		"<settings><servers><server>\r\n<id>a</id></server></servers></settings>":                      false,
		"<proxy><PASSWORD>x</PASSWORD></proxy>":                                                        false,
		"<properties><sonar.token>x</sonar.token></properties>":                                        false,
		"<url>https://me:pw@a.test</url>":                                                              false,
	} {
		m := newMachine(t, ".m2/settings.xml: "+text)
		m.want(m.find(), want, ".m2/settings.xml")
	}
}

func TestMovedRootsUnderLayers(t *testing.T) {
	outside, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, os.MkdirAll(outside+"/cargo/registry", 0o755))
	must(t, os.MkdirAll(outside+"/cache/uv", 0o755))
	m := newMachine(t, "work/npm/_cacache/x", ".npmrc: cache=~/work/npm\r\nstore-dir = ~/work/store", "work/store/x", "disk/m2/repository/x", ".m2 -> disk/m2")
	h := m.find("CARGO_HOME="+outside+"/cargo", "XDG_CACHE_HOME="+outside+"/cache", "PIP_CACHE_DIR=/missing", "GRADLE_USER_HOME=~/src/project/g")
	for path, want := range map[string]string{
		"~/.cargo/registry/x": outside + "/cargo/registry/x", outside + "/cache/uv/x": outside + "/cache/uv/x",
		"~/work/npm/_cacache/x": "~/work/npm/_cacache/x", "~/work/store/x": "~/work/store/x", "~/.m2/repository/x": "~/disk/m2/repository/x",
	} {
		if got := layered(h, m.expand(path)); got != m.expand(want) {
			t.Errorf("%s comes from %q, want %s", path, got, want)
		}
	}
	d := newDirs(t)
	d.Layered = true
	env := prepare(t, h, d, true)
	for name, want := range map[string]string{
		"CARGO_HOME": "~/.cargo", "UV_CACHE_DIR": outside + "/cache/uv", "npm_config_cache": "~/work/npm", "pnpm_config_store_dir": "~/work/store",
		"PIP_CACHE_DIR": "~/.cache/pip", "GRADLE_USER_HOME": "~/.gradle", "XDG_CACHE_HOME": "", "GOMODCACHE": "", "GOCACHE": d.Cache + "/go-build",
	} {
		if env[name] != m.expand(want) {
			t.Errorf("%s = %q, want %q", name, env[name], want)
		}
	}
}

func TestToolFolders(t *testing.T) {
	m := newMachine(t, ".acme/store/x", ".acme/token", ".ssh/sub/x", "src/project/sub/x", "src/project/link -> ~/.acme")
	find := func(dir string) (*Host, error) {
		return Find([]string{"HOME=" + m.home}, m.home+"/src/project", m.expand(dir))
	}
	m.want(m.find(), false, ".acme/store/x")
	h, err := find("~/.acme/store/")
	must(t, err)
	m.want(h, false, ".acme/token")
	d := newDirs(t)
	prepare(t, h, d, false)
	if !reads(h, m.home+"/.acme/store/x") || !exists(d.Home+"/.acme/store/x") || layered(h, m.home+"/.acme/store/x") == "" {
		t.Error("the folder is not shown")
	}
	for _, dir := range strings.Fields("~ ~/.cache ~/.m2 ~/src ~/.ssh/sub ~/src/project/sub ~/src/project/link ~/.acme/token / /usr /proc/1 store") {
		if _, err := find(dir); err == nil {
			t.Errorf("%s was taken", dir)
		}
	}
}

func TestThrowaways(t *testing.T) {
	m := newMachine(t, "src/project/node_modules/a/node_modules/x", "src/project/web/node_modules/x", "src/project/packages/a/node_modules/x",
		"other/node_modules/x", "src/project/link -> ~/other", "src/project/b/node_modules -> ~/other")
	var got []string
	for _, throwaway := range m.find().Layers(nil).Throwaways {
		got = append(got, strings.TrimPrefix(throwaway.Dir, m.home+"/src/project/"))
	}
	if want := []string{"node_modules", "web/node_modules", "packages/a/node_modules"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
