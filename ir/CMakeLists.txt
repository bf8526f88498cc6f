weft_layer(weft_ir SOURCES *.cpp INCLUDES ir)
