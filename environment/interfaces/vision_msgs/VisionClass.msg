uint16 class_id
string class_name
