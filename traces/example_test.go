package traces_test

import (
	"crypto/ed25519"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/cordon/cordon/traces"
)

// Write a sealed trace, read it back, and verify it.
func Example() {
	dir, err := os.MkdirTemp("", "cordon-example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		log.Fatal(err)
	}

	path := filepath.Join(dir, "s1", "r1.jsonl")
	w, err := traces.Create(path, "r1", traces.Tag("", "r1", false))
	if err != nil {
		log.Fatal(err)
	}
	w.SealWith(private)
	for _, body := range []traces.Body{traces.RunStart{Session: "s1", Task: "Say hello"}, traces.RunEnd{Status: traces.Done}} {
		if _, err := w.Append(body); err != nil {
			log.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}

	for event, err := range traces.Read(path) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(event.Seq, event.Type)
	}
	folder, problems := traces.Find(dir)
	result := traces.Verify(folder, traces.VerifyOptions{Keys: []ed25519.PublicKey{public}})
	fmt.Println(result.Sealed, "sealed,", len(problems)+len(result.Problems), "problems")
	// Output:
	// 1 run_start
	// 2 run_end
	// 1 sealed, 0 problems
}
