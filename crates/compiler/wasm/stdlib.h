#pragma once
#include <stddef.h>

// The grammar takes its memory where tree-sitter does: see src/source/syntax/allocator.rs.
#define TREE_SITTER_REUSE_ALLOCATOR
