package mask

import "sync"

// scope says where a known value is masked, from most places to fewest.
type scope int

const (
	anywhere scope = iota
	// asWord spares longer words that hold the value.
	asWord
	// asCredential is for a value that is also an ordinary word, and asks credential.UsedAsCredential.
	asCredential
)

// secret is a known value.
type secret struct {
	value, label string
	scope        scope
	// shorter is the place of the longest other secret that this one ends with, or zero.
	shorter int32
}

// matcher is an Aho-Corasick automaton over a fixed set of secrets. Node 0 is the root.
type matcher struct {
	nodes []node
	first [256]int32 // the root's children
	// secrets starts with an empty one, so that place zero means none.
	secrets []secret
	// pieces has the label for each run of minPiece bytes in a secret.
	pieces func() map[string]string
}

// node stands for the first depth bytes of a secret.
type node struct {
	child, sibling int32
	// fallback is the node for the longest proper suffix of those bytes.
	fallback int32
	depth    int32
	// ends is the place of the longest secret that ends here, and begins that of one which starts so and is no ordinary word.
	ends, begins int32
	last         byte
}

func newMatcher(known map[string]secret) *matcher {
	m := &matcher{nodes: make([]node, 1), secrets: make([]secret, 1)}
	labels := map[string]bool{}
	for _, s := range known {
		m.insert(s)
		labels[s.label] = true
	}
	// A label stands for itself, so that text masked twice is unchanged even if a password is "secret".
	for label := range labels {
		m.insert(secret{value: label, label: label})
	}
	m.link()
	m.pieces = sync.OnceValue(func() map[string]string { return piecesOf(m.secrets) })
	return m
}

func (m *matcher) insert(s secret) {
	place, at := int32(len(m.secrets)), int32(0)
	m.secrets = append(m.secrets, s)
	for _, b := range []byte(s.value) {
		next := m.child(at, b)
		if next == 0 {
			next = int32(len(m.nodes))
			m.nodes = append(m.nodes, node{sibling: m.nodes[at].child, depth: m.nodes[at].depth + 1, last: b})
			m.nodes[at].child = next
			if at == 0 {
				m.first[b] = next
			}
		}
		if at = next; s.scope != asCredential {
			m.nodes[at].begins = place
		}
	}
	m.nodes[at].ends = place
}

// link goes breadth first, since a node's fallback is nearer the root than it is.
func (m *matcher) link() {
	for queue := []int32{0}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		for at := m.nodes[parent].child; at != 0; at = m.nodes[at].sibling {
			n := &m.nodes[at]
			if parent != 0 {
				n.fallback = m.step(m.nodes[parent].fallback, n.last)
			}
			if shorter := m.nodes[n.fallback].ends; n.ends == 0 {
				n.ends = shorter
			} else {
				m.secrets[n.ends].shorter = shorter
			}
			queue = append(queue, at)
		}
	}
}

func (m *matcher) child(at int32, b byte) int32 {
	if at == 0 {
		return m.first[b]
	}
	next := m.nodes[at].child
	for next != 0 && m.nodes[next].last != b {
		next = m.nodes[next].sibling
	}
	return next
}

func (m *matcher) step(at int32, b byte) int32 {
	for ; at != 0; at = m.nodes[at].fallback {
		if next := m.child(at, b); next != 0 {
			return next
		}
	}
	return m.first[b]
}
