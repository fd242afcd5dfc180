package agents_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/cordon/cordon/agents"
)

// A project's definition runs only once the user has approved it.
func Example() {
	home, err := os.MkdirTemp("", "cordon-example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	// This project holds .cordon/agents/audit.md.
	project, err := filepath.Abs("testdata/project")
	if err != nil {
		log.Fatal(err)
	}
	places := agents.Places{Project: project, Home: home, Records: filepath.Join(home, "records")}

	audit := func() agents.Entry {
		roster, err := agents.Load(places)
		if err != nil {
			log.Fatal(err)
		}
		return roster.Named("audit")[0]
	}
	entry := audit()
	fmt.Println(entry.Status, entry.Tools)
	if err := places.Trust(entry); err != nil {
		log.Fatal(err)
	}
	fmt.Println(audit().Status)
	// Output:
	// untrusted [read_file grep]
	// ready
}
