say: from a file of vars
