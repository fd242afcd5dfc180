package compat

import (
	"bytes"
	_ "embed"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

//go:embed projects.toml
var tableText []byte

type table struct {
	Tools    map[string]string // scripts that install a program in $DIR
	Registry map[string]registry
	Project  []project
}

type registry struct {
	Settings string   // prints the user's settings; the hosts of the URLs in them are allowed
	Hosts    []string // where downloads come from by default
	Fetch    string   // puts the source of $NAME at $VERSION in $DIR
}

type project struct {
	ID, With                string // its row in the report
	Registry, Name, Version string
	Fetch                   string   // replaces the registry's
	Needs                   []string // commands that must succeed on this machine, or the project is left out
	Tools                   []string
	Prepare                 string // runs bare, before the project's first commit
	Install, Build, Test    string // only Install has a network
	Results                 string // a key of outputFormats, or else a pattern for JUnit files
}

func readTable(t *testing.T) table {
	var read table
	must(t, toml.NewDecoder(bytes.NewReader(tableText)).DisallowUnknownFields().Decode(&read))
	return read
}
