package mask

import (
	"maps"
	"slices"
	"sync"
)

// matcher is an Aho-Corasick automaton over a fixed set of secrets. Node 0 is the root.
type matcher struct {
	nodes  []node
	first  [256]int32 // the root's children
	labels []string
	// values starts with "", for a node at which no secret ends.
	values []string
	// pieces has the label for each run of minPiece bytes in a secret.
	pieces func() map[string]string
}

// node stands for the first depth bytes of a secret.
type node struct {
	child, sibling int32
	// fallback is the node for the longest proper suffix of those bytes.
	fallback int32
	depth    int32
	// length is that of the longest secret that ends here, or zero. label is
	// that secret's, or else that of one which goes on from here.
	length, label int32
	// value is the place in values of the longest secret that ends here.
	value int32
	last  byte
}

func newMatcher(labels map[string]string) *matcher {
	labels = maps.Clone(labels)
	m := &matcher{nodes: make([]node, 1), values: []string{""}, labels: slices.Compact(slices.Sorted(maps.Values(labels)))}
	for value, label := range labels {
		m.insert(value, label)
	}
	// A label stands for itself, so that text masked twice is unchanged even if a password is "secret".
	for _, label := range m.labels {
		m.insert(label, label)
	}
	m.link()
	m.pieces = sync.OnceValue(func() map[string]string { return piecesOf(labels) })
	return m
}

func (m *matcher) insert(value, label string) {
	index, _ := slices.BinarySearch(m.labels, label)
	at := int32(0)
	for _, b := range []byte(value) {
		next := m.child(at, b)
		if next == 0 {
			next = int32(len(m.nodes))
			m.nodes = append(m.nodes, node{sibling: m.nodes[at].child, depth: m.nodes[at].depth + 1, label: int32(index), last: b})
			m.nodes[at].child = next
			if at == 0 {
				m.first[b] = next
			}
		}
		at = next
	}
	m.nodes[at].length, m.nodes[at].label = int32(len(value)), int32(index)
	if value != label {
		m.nodes[at].value = int32(len(m.values))
		m.values = append(m.values, value)
	}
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
			if shorter := m.nodes[n.fallback]; n.length == 0 && shorter.length > 0 {
				n.length, n.label, n.value = shorter.length, shorter.label, shorter.value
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
