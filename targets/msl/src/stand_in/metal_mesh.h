// The part of the stand-in that object and mesh functions use.
#pragma once

namespace metal {

struct mesh_grid_properties {
    void set_threadgroups_per_grid(uint3 groups) {
        for (int axis = 0; axis < 3; axis++) shaderlift::current->exports->grid[axis] = groups[axis];
    }
};

enum class topology { point, line, triangle };

template <class V, class P, uint most_vertices, uint most_primitives, topology shape> struct mesh {
    static_assert(most_vertices <= 256 && most_primitives <= 512, "the mesh is larger than Metal allows");

    void set_primitive_count(uint count) {
        if (is_below(count, most_primitives + 1)) exports().primitive_count = count;
    }
    template <class T> void set_index(uint index, T number) {
        static_assert(shaderlift::same<T, uchar>, "an index is a uchar");
        if (is_below(index, most_primitives * (uint(shape) + 1)) && is_below(number, most_vertices)) exports().indices[index] = number;
    }
    void set_vertex(uint index, V value) {
        if (is_below(index, most_vertices)) set(exports().vertices[index], value);
    }
    template <class T> void set_primitive(uint index, T value) {
        static_assert(shaderlift::same<T, P>, "that is not the mesh's primitive");
        if (is_below(index, most_primitives)) set(exports().primitives[index], value);
    }

private:
    static shaderlift::Exports& exports() { return *shaderlift::current->exports; }
    static bool is_below(uint index, uint end) {
        exports().is_out_of_range |= index >= end;
        return index < end;
    }
    template <class T> static void set(shaderlift::Exports::Element& element, const T& value) {
        static_assert(sizeof(T) <= sizeof(element.words), "there are more outputs than Metal allows");
        element.is_set = 1;
        __builtin_memcpy(element.words, &value, sizeof(T));
    }
};

}
