package journal

func (p Project) closeAbandoned()    {}
func (p Project) isOpen(string) bool { return false }
