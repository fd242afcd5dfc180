package tui

import "slices"

// A block is one entry of the chat. It is drawn when it comes into view, and kept until it changes.
type block struct {
	draw  func(width int) []string
	lines []string
	width int // 0 when lines are stale
	epoch int
	// tight leaves out the blank line above.
	tight bool
	// margin goes before each line that is shown.
	margin string
}

func (b *block) touch() {
	if b != nil {
		b.width = 0
	}
}

// A chat is the transcript. No operation on it looks at more blocks than the screen shows or scrolls past.
type chat struct {
	blocks []*block
	// epoch changes when every block must be drawn again.
	epoch int
	// held is set when the user has scrolled back. The view then ends above line end of
	// block last, and so stays still while more arrives.
	held          bool
	last, end     int
	width, height int
}

func (c *chat) add(draw func(width int) []string) *block {
	b := &block{draw: draw}
	c.blocks = append(c.blocks, b)
	return b
}

// size returns the height of block i, with the blank line above it.
func (c *chat) size(i int) int {
	b := c.blocks[i]
	if b.width != c.width || b.epoch != c.epoch {
		b.lines, b.width, b.epoch = b.draw(c.width), c.width, c.epoch
	}
	if len(b.lines) == 0 || b.tight {
		return len(b.lines)
	}
	return len(b.lines) + 1
}

func (c *chat) settle() {
	if !c.held {
		c.last = len(c.blocks) - 1
		c.end = c.size(c.last)
	}
	c.end = min(c.end, c.size(c.last))
}

// view returns the visible lines, at most height of them.
func (c *chat) view(width, height int) (lines []string) {
	if c.width, c.height = width, height; len(c.blocks) == 0 {
		return nil
	}
	c.settle()
	for i := c.last; i >= 0 && len(lines) < height; i-- {
		end := c.size(i)
		body := c.blocks[i].lines
		gap := end - len(body)
		if i == c.last {
			end = c.end
		}
		for ; end > 0 && len(lines) < height; end-- {
			if end > gap {
				lines = append(lines, c.blocks[i].margin+body[end-gap-1])
			} else {
				lines = append(lines, "")
			}
		}
	}
	slices.Reverse(lines)
	return lines
}

// scroll moves the view down by so many lines, or up if negative.
func (c *chat) scroll(by int) {
	if len(c.blocks) == 0 || c.width == 0 {
		return
	}
	c.settle()
	if by < 0 {
		// Going a screen too far and back stops the view where the first line is at the top.
		c.shift(by - c.height)
		by = c.height
	}
	c.shift(by)
}

func (c *chat) shift(by int) {
	for c.end += by; c.end < 0 && c.last > 0; c.end += c.size(c.last) {
		c.last--
	}
	for c.end = max(c.end, 0); c.end >= c.size(c.last) && c.last < len(c.blocks)-1; c.last++ {
		c.end -= c.size(c.last)
	}
	c.held = c.end < c.size(c.last)
}
