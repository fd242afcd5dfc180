package host

import (
	_ "embed"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

//go:embed tools.toml
var toolsText string

// table is all that is known of tools, but for the variables that they are passed.
type table struct {
	Pins, Kept []string
	// Defaults gives the values of variables that the user has not set.
	Defaults map[string]string
	// Throwaway maps the name of a folder in the workspace to names in it.
	Throwaway map[string][]string
	// Beside maps a file that marks an install to further names in it, which are opened unless they hold a credential.
	Beside map[string][]string
	// Caches maps variables to folders of the project's cache. ReaderCaches
	// applies to read-only commands, and PlainCaches where there are no layers.
	Caches       map[string]string
	ReaderCaches map[string]string `toml:"reader_caches"`
	PlainCaches  map[string]string `toml:"plain_caches"`
	Tool         map[string]*tool
}

// tool describes the folders below one root. The names in its lists are relative to that.
type tool struct {
	// Variable moves the root. Without it, the root is the first of Root that a set variable
	// names or that exists, or else the first that can be spelled.
	Variable string
	Root     []string
	// Installs are folders of programs, and Stores folders that a tool adds to as it works.
	Installs, Stores []string
	// Settings are files that are shown unless they hold a credential. Shown lists patterns of files that hold none.
	Settings, Shown []string
	// Closed lists patterns of what stays unreadable in those.
	Closed []string

	extras
	Layered extras
	Plain   plain
}

// extras are given to commands. In their values {root} stands for the root, and {url} for its URL.
type extras struct {
	Env map[string]string
	// Files are written to the home folder.
	Files map[string]string
}

// plain says what stands in for layers where there are none. Installs are then
// read-only, and a store is closed but for what is named here.
type plain struct {
	// Cache is the folder of the project's cache that serves as the root.
	Cache string
	// Unset keeps Variable from naming a root without Cache, for a tool that cannot work in a read-only one.
	Unset bool
	// Read lists patterns to open. Env and Java apply if anything of the tool is open.
	// Java holds properties, in which {cache} stands for the project's cache.
	Read      []string
	Env, Java map[string]string
	// Link lists patterns that Cache gets links to, and Copy patterns of files that it gets copies of.
	Link, Copy []string
	// Mirror lists folders that Cache gets with a link for each file, so that the tool can add its own.
	Mirror []string
	// Installing limits all this to writers, in a workspace that has this file at its top or one folder down.
	Installing string
}

// tools is parsed on first use, since a worker has none.
var tools = sync.OnceValue(func() (t table) {
	if err := toml.NewDecoder(strings.NewReader(toolsText)).DisallowUnknownFields().Decode(&t); err != nil {
		panic("tools.toml: " + err.Error())
	}
	return t
})
