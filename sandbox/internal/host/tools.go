package host

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/policy"
)

// foundTool is a row of the table, as this user has it.
type foundTool struct {
	*tool
	// root is as the user's tool would spell it, and usual is where it lies when no variable is set.
	root, usual string
	// present is set if the root exists, and open if anything in it is readable without layers.
	present, open bool
	// settings maps the names of those that are readable to their real paths.
	settings map[string]string
	// extra marks a folder that the user has added to the table.
	extra bool
}

// findTools opens what the table lists and commands can use without layers.
func (f *finder) findTools(extra []string) error {
	f.readToolSettings()
	f.env["GOPROXY"] = "off"
	for _, name := range slices.Sorted(maps.Keys(tools().Tool)) {
		f.addTool(f.locate(tools().Tool[name]))
	}
	for _, dir := range extra {
		if err := f.checkToolFolder(dir); err != nil {
			return fmt.Errorf("--tool-folder %q: %w", dir, err)
		}
		if dir = filepath.Clean(dir); f.resolve(dir) != "" {
			f.ToolFolders = append(f.ToolFolders, f.resolve(dir))
		}
		f.addTool(foundTool{tool: &tool{Installs: []string{"."}}, root: dir, usual: dir, present: f.resolve(dir) != "", extra: true})
	}
	for _, dir := range tools().Kept {
		f.addFolder("", f.expand(dir), "", false)
	}
	return nil
}

func (f *finder) checkToolFolder(dir string) error {
	real := f.resolve(dir)
	switch {
	case !filepath.IsAbs(dir):
		return errors.New("not an absolute path")
	case real == "" && (exists(dir) || policy.Within(dir, f.workspace)):
		return errors.New("it lies in the workspace, leads through it, or is a broken link")
	case f.general(cmp.Or(real, filepath.Clean(dir))) || isSystemFolder(real) || InKernelFolder(real):
		return errors.New("it holds more than one tool's downloads; name the subfolder that has them")
	case f.private(cmp.Or(real, filepath.Clean(dir))):
		return errors.New("keys are kept there")
	case real != "" && !isFolder(real):
		return errors.New("not a folder; --allow-read opens a file")
	}
	return nil
}

// readToolSettings counts the folders that npm's and pnpm's files name as variables, as those tools do.
func (f *finder) readToolSettings() {
	npmrc, pnpmrc := f.settings(under(f.Home, ".npmrc")), f.settings(under(f.located("XDG_CONFIG_HOME", ".config"), "pnpm/rc"))
	for _, key := range []string{"cache", "store-dir", "registry"} {
		name := "npm_config_" + strings.ReplaceAll(key, "-", "_")
		f.user[name] = cmp.Or(f.user[name], f.user[strings.ToUpper(name)], f.expand(npmrc[key]), f.expand(pnpmrc[key]))
	}
	// The caches are keyed by address, so npm must ask for the same registry.
	f.pass("npm_config_registry", f.user["npm_config_registry"])
	f.pass("COREPACK_NPM_REGISTRY", f.user["COREPACK_NPM_REGISTRY"])
	// Go downloads into the first folder of its list.
	f.user["GOPATH"], _, _ = strings.Cut(f.user["GOPATH"], ":")
}

// locate finds a tool's root.
func (f *finder) locate(t *tool) foundTool {
	found := foundTool{tool: t}
	if dir := f.user[t.Variable]; filepath.IsAbs(dir) {
		found.root = filepath.Clean(dir)
	}
	for _, pattern := range t.Root {
		dir, usual := f.spell(pattern, f.user), f.spell(pattern, nil)
		if found.root == "" && dir != "" && (dir != usual || f.resolve(dir) != "") {
			found.root, found.usual = dir, cmp.Or(usual, found.usual)
		}
		found.usual = cmp.Or(found.usual, usual)
	}
	found.root = cmp.Or(found.root, found.usual)
	// Only in the home folder can a command make a root.
	if found.present = f.resolve(found.root) != ""; !found.present && (!f.inHome(found.root) || policy.Within(found.root, f.workspace)) {
		found.root = found.usual
		found.present = f.resolve(found.root) != ""
	}
	return found
}

// spell expands the "~" or the variable that a path starts with. It returns "" if that has no value.
func (f *finder) spell(pattern string, env map[string]string) string {
	head, rest, _ := strings.Cut(pattern, "/")
	if head == "~" {
		return under(f.Home, rest)
	}
	name := strings.TrimPrefix(head, "$")
	if dir := env[name]; filepath.IsAbs(dir) {
		return filepath.Join(dir, rest)
	}
	if dir := f.expand(tools().Defaults[name]); filepath.IsAbs(dir) {
		return filepath.Join(dir, rest)
	}
	return ""
}

func (h *Host) inHome(path string) bool {
	return h.Home != "" && path != h.Home && policy.Within(path, h.Home)
}

func (f *finder) addTool(t foundTool) {
	if t.present {
		f.openTool(&t)
	}
	for _, name := range slices.Concat(t.Installs, t.Stores) {
		usual := ""
		if !f.keepsRoot(t) {
			usual = under(t.usual, name)
		}
		path := under(t.root, name)
		f.addFolder(f.resolve(path), path, usual, slices.Contains(t.Installs, name))
	}
	if t.open {
		maps.Copy(f.env, t.fill(t.Env))
	}
	f.tools = append(f.tools, t)
}

func (f *finder) openTool(t *foundTool) {
	for _, name := range t.Installs {
		if path := under(t.root, name); name == "bin" || name == "shims" {
			// Users keep files of their own among programs.
			t.open = f.readable(f.resolve(path)) || f.openWhole(path) != "" || t.open
		} else if dir := f.open(path); dir != "" {
			t.open = true
			f.openLinked(dir)
		}
	}
	opened := t.Shown
	if t.Plain.Installing == "" || f.workspaceHas(t.Plain.Installing) {
		opened = slices.Concat(opened, t.Plain.Read)
	}
	for _, name := range matches(t.root, opened) {
		t.open = f.open(under(t.root, name)) != "" || t.open
	}
	t.settings = map[string]string{}
	for _, name := range t.Settings {
		path := under(t.root, name)
		if real := f.openSettings(path); real != "" {
			t.open = true
			// A tool finds a pin above the workspace by itself, and cargo would count its flags twice.
			if !slices.Contains(f.pins, path) || t.Variable == "" {
				t.settings[name] = real
			}
		}
	}
	for _, name := range matches(t.root, t.Closed) {
		if real := f.resolve(under(t.root, name)); f.readable(real) {
			f.shut(real)
		} else if real != "" {
			f.hidden = append(f.hidden, real)
		}
	}
	// A layer shows what is saved beneath it later.
	for _, name := range t.Closed {
		path := under(t.root, name)
		if dir := f.resolve(filepath.Dir(path)); dir != "" && !strings.Contains(name, "*") && !exists(path) && !f.readable(dir) {
			f.hidden = append(f.hidden, filepath.Join(dir, filepath.Base(path)))
		}
	}
}

// workspaceHas looks for a name at the top of the workspace and one folder down.
func (f *finder) workspaceHas(name string) bool {
	return slices.ContainsFunc(entries(f.workspace), func(e os.DirEntry) bool {
		return e.Name() == name || e.IsDir() && exists(filepath.Join(f.workspace, e.Name(), name))
	})
}

// fill puts the root into the values of a row.
func (t foundTool) fill(values map[string]string) map[string]string {
	filled := map[string]string{}
	for name, value := range values {
		value = strings.ReplaceAll(value, "{url}", (&url.URL{Scheme: "file", Path: t.root}).String())
		filled[name] = strings.ReplaceAll(value, "{root}", t.root)
	}
	return filled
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
		for _, name := range tools().Pins {
			// A folder above the workspace may be a hostile superproject, so its links count for nothing.
			if path := filepath.Join(dir, name); (f.resolve(path) == path || dir == f.Home) && f.openSettings(path) != "" {
				f.pins = append(f.pins, path)
			}
		}
	}
}
