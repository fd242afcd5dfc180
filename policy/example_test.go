package policy_test

import (
	"fmt"
	"log"

	"github.com/cordon/cordon/policy"
)

// A read goes ahead, a write asks, and a deny rule finds its command inside another.
func Example() {
	noPush, err := policy.ParseRule(policy.Deny, "command:git push")
	if err != nil {
		log.Fatal(err)
	}
	rights := policy.Rights{Tools: policy.TierTools(policy.Full), Mode: policy.ModeAsk, Rules: []policy.Rule{noPush}}

	for _, command := range []string{"git log | head", "rm -r build", "sh -c 'git push origin'"} {
		call := policy.Call{Tool: "shell", Command: command, Class: policy.Classify(command)}
		fmt.Printf("%s: %s\n", policy.Decide(rights, call).Verdict, command)
	}
	// Output:
	// allow: git log | head
	// ask: rm -r build
	// deny: sh -c 'git push origin'
}
